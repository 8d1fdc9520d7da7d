// Types for the JSDoc comments of the content script and its callers.

// ---- The API ----

/**
 * "observe" tracks the page's activity. "intercept" also cancels the top frame's navigations, and reports them as
 * `IdleResult.redirect`. "serialize" only defines `serialize`, in an isolated world.
 */
type ContentScriptMode = "intercept" | "observe" | "serialize";

/** Set it before the injection to run in any page. By default, the script runs only in the extension's own tabs. */
declare var pagegateMode: ContentScriptMode | undefined;
declare var pagegateTickListener: (() => void) | undefined;

declare var __pagegate: {
  /** It does not track `import()`, so call it again if scripts were still loading. */
  waitForIdle(options: IdleOptions): Promise<IdleResult>;
  /**
   * `waitForIdle` for the extension, which repeats the call while it returns "loading". Chromium delays the load
   * event for as long as the promise of an injected call is pending.
   */
  pollIdle(options: IdleOptions): Promise<IdleResult> | "loading";
  /** For a child frame, `html` is only the content of the body. */
  serialize(isChildFrame: boolean): SerializedFrame;
  /** Submit the form of the last `redirect` to `url`, once that is authorized. */
  submitForm(url: string): void;
};

interface IdleOptions {
  timeoutMs: number;
  maxTextLength?: number;
  refreshHeader?: string;
}

interface IdleResult {
  /** False if the page was still loading or changing. */
  isIdle: boolean;
  /** The text exceeds `maxTextLength`. */
  isTooLarge?: boolean;
  /** A canceled navigation or an imminent refresh. */
  redirect?: { url: string; isPost: boolean };
}

interface SerializedFrame {
  url: string;
  /** Has the placeholder `<!--pagegate-frame N-->` for `frames[N]`. */
  html: string;
  /** The index of this frame in `parent.frames`, or -1. */
  index: number;
  frames: { index: number; src: string }[];
  children?: SerializedFrame[];
}

// ---- The namespace that the files share ----

type MethodWrapper = (callOriginal: (...args: any[]) => any, args: any[], self: any) => any;

interface BootstrapExports {
  mode: ContentScriptMode;
  /** `pagegateMode` was set. */
  isModeExplicit: boolean;
  /** What follows the marker in the URL, or null if there is no marker. */
  unmarkedFragment: string | null;
  /** Includes closed roots, which the page's own world can get only from `attachShadow`. */
  shadowRoots: WeakMap<Element, ShadowRoot>;
  NON_CONTENT_TAG: RegExp;
  matches(element: Element, selector: string): boolean;
  closest(element: Element, selector: string): Element | null;
  isElement(node: Node): node is Element;
  isText(node: Node): node is Text;
  /** The children as they are displayed, through shadow roots and slots. */
  getFlatTreeChildren(element: Element): Node[];
  /** Route calls of `owner[name]` through `wrapper`, if that method exists. */
  wrapMethod(owner: any, name: string, wrapper: MethodWrapper): void;
}

/** Each file adds one member. */
interface ContentNamespace extends BootstrapExports {
  visibility: {
    finishAnimations(maxDurationMs?: number): boolean;
    getBackgroundColor(style: CSSStyleDeclaration, parentBackground: Rgba | null): Rgba | null;
    getRootState(isChildFrame: boolean): AncestorState;
    isHidden(element: Element, style: CSSStyleDeclaration, ancestors: AncestorState): boolean;
    isRequiredLabel(element: Element, style: CSSStyleDeclaration): boolean;
    isRevealable(element: Element): boolean;
    isTextInvisible(element: Element, style: CSSStyleDeclaration, state: AncestorState): boolean;
  };
  /** Returns the value of the element's serialized `style` attribute, or "". */
  getTextStyle(element: Element, style: CSSStyleDeclaration, ancestors: AncestorState): string;
  serialize: typeof __pagegate.serialize;
  scheduler: {
    ANIMATION_FRAME_MS: number;
    now(): number;
    /** Returns an ID that no native timer has. */
    reserveTimerId(): number;
    scheduleCallback(delayMs: number, callback: () => void): void;
    sleep(delayMs: number): Promise<void>;
  };
  activity: {
    JOB_TIMEOUT_MS: number;
    SHORT_TIMER_MS: number;
    pendingJobs: Set<Job>;
    state: ActivityState;
    addPollingScore(key: string, cost: number): void;
    completeJob(job: Job): void;
    isPolling(job: Job): boolean;
    isPollingKey(key: string): boolean;
    startJob(kind: Job["kind"], costs: Job["costs"], delayMs?: number): Job;
    trackMutations(): void;
  };
  instrumentAsyncApis(): void;
  observers: { emulateScroll(offset: number): void; emulateVisibility(): void; triggerLazyLoading(): boolean };
  restrictions: { blockCrossOriginFrames(): void; suppressUserInterface(): void };
  navigation: {
    isIntercepting: boolean;
    findRefreshUrl(header: string | undefined, isPageEmpty: boolean): string | undefined;
    getPendingRedirect(): IdleResult["redirect"];
    interceptNavigations(): void;
    submitForm(url: string): void;
  };
  idle: Pick<typeof __pagegate, "pollIdle" | "waitForIdle">;
}

interface Job {
  kind: "timer" | "interval" | "request" | "stream";
  /** What each run adds to the polling score of each key. */
  costs: [key: string, cost: number][];
  delayMs: number;
  startTime: number;
  /** No key was polling when the job started, so concurrent jobs with the same key cannot make it a poll. */
  isExempt: boolean;
  /** The interval whose callback started this job. */
  parentInterval?: Job;
}

interface ActivityState {
  /** The timer whose callback is running. */
  runningJob: Job | undefined;
  /** The job that completed last. Mutations are attributed to it. */
  lastJob: Job | undefined;
  lastActivityTime: number;
  /** When `textLength` last reached a new maximum. */
  lastGrowthTime: number;
  textLength: number;
}

type Rgba = number[];

interface PaintedBox {
  element: Element;
  rect: DOMRect;
  /** Its `::before` or `::after` has a background. */
  hasPaintedPseudo: boolean;
}

/** What the serializer passes from an element to its children. */
interface AncestorState {
  /** Inside content that a user can expand, where sizes and `visibility` are no evidence. */
  isCollapsed: boolean;
  /** The page is transparent until a script shows it, so opacity is no evidence. */
  isPageTransparent: boolean;
  isInFormula: boolean;
  isInCodeBlock: boolean;
  /** The computed style of the parent in the flat tree. */
  parentStyle: CSSStyleDeclaration;
  /** Null if it is unknown. */
  backgroundColor: Rgba | null;
  isBackgroundClippedToText: boolean;
  /** By document or shadow root. Filled on demand, during one serialization. */
  paintedBoxCache: Map<Node, PaintedBox[]>;
}

// ---- Missing from TypeScript's libraries ----

interface Element {
  /** Firefox only, in an isolated world. */
  openOrClosedShadowRoot?: ShadowRoot | null;
}
