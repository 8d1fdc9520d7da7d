// DOM helpers. A string always becomes a text node, and is never parsed as HTML.

/** @typedef {Node | string | false | null | undefined} Child Falsy children are omitted. */

/**
 * @template Item
 * @typedef {{element: HTMLElement, update?: (item: Item) => void}} View
 */

/**
 * @template {keyof HTMLElementTagNameMap} TagName
 * @param {TagName} tagName
 * @param {string} className
 * @param {Child[]} children
 */
export function createElement(tagName, className, ...children) {
  const element = document.createElement(tagName);
  if (className) element.className = className;
  element.append(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/** @param {string} id */
export function getElement(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no element with id "${id}".`);
  return element;
}

/**
 * Replace the children of `element` only if their text differs. This preserves the text selection, and keeps screen
 * readers from announcing a live region twice.
 * @param {Element} element
 * @param {Child[]} children
 */
export function setContent(element, ...children) {
  const container = createElement("div", "", ...children);
  if (container.textContent !== element.textContent) element.replaceChildren(...container.childNodes);
}

/**
 * If `element` contains the focus, move it to the nearest focusable ancestor, so that Tab continues from there.
 * Call this before disabling, hiding or removing `element`.
 * @param {Element} element
 */
export function releaseFocus(element) {
  if (!element.contains(document.activeElement)) return;
  const ancestor = element.parentElement?.closest("[tabindex]");
  if (ancestor instanceof HTMLElement) ancestor.focus({ preventScroll: true });
}

/**
 * Return a function that reconciles the children of `parent` with a list of items. An item whose key is unchanged
 * keeps its element, and so its focus and form state.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => string} getKey
 * @param {(item: Item) => View<Item>} createView
 */
export function createKeyedList(parent, getKey, createView) {
  /** @type {Map<string, View<Item>>} */
  const viewsByKey = new Map();

  return (/** @type {Item[]} */ items) => {
    /** @type {Map<string, Item>} */
    const itemsByKey = new Map();
    for (const item of items) {
      let key = getKey(item);
      while (itemsByKey.has(key)) key += "+"; // Duplicates each get an element.
      itemsByKey.set(key, item);
    }
    for (const [key, view] of viewsByKey) {
      if (itemsByKey.has(key)) continue;
      releaseFocus(view.element);
      view.element.remove();
      viewsByKey.delete(key);
    }
    let nextElement = parent.firstElementChild;
    for (const [key, item] of itemsByKey) {
      const view = viewsByKey.get(key) ?? createView(item);
      viewsByKey.set(key, view);
      view.update?.(item);
      if (view.element === nextElement) nextElement = nextElement.nextElementSibling;
      else parent.insertBefore(view.element, nextElement);
    }
  };
}
