// The status and headers of a response, as webRequest reports them.

/** No other header goes to the host, since headers can contain cookies and tokens. */
const REPORTED_HEADERS = [
  "cache-control",
  "content-language",
  "content-type",
  "last-modified",
  "pragma",
  "refresh",
  "retry-after",
];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
export const HTML_TYPES = ["text/html", "application/xhtml+xml"];

/** With such a status the browser keeps its current document. @param {number | undefined} status */
export const isNoContent = (status) => status === 204 || status === 205;

export class ResponseHead {
  /** @param {RequestDetails} details */
  constructor({ url, statusCode = 0, responseHeaders = [], ip }) {
    this.url = url;
    this.status = statusCode;
    this.address = ip;
    /** @type {Map<string, string>} */
    this.headers = new Map();
    for (const { name, value = "" } of responseHeaders) {
      const key = name.toLowerCase();
      const previous = key === "cache-control" && this.headers.get(key);
      this.headers.set(key, previous ? `${previous}, ${value}` : value);
    }
  }

  /** The redirect target, if any. A URL that cannot be parsed is returned as it is, for the host to refuse. */
  get location() {
    const header = REDIRECT_STATUSES.includes(this.status) && this.headers.get("location");
    if (!header) return undefined;
    const target = URL.parse(header, this.url);
    if (target && !header.includes("#")) target.hash = new URL(this.url).hash;
    return target?.href ?? header;
  }

  /** The matching element of HTML_TYPES, if any. */
  get htmlType() {
    const type = this.headers.get("content-type")?.split(";")[0].trim().toLowerCase();
    return HTML_TYPES.find((htmlType) => htmlType === type);
  }

  serialize() {
    const headers = Object.fromEntries([...this.headers].filter(([name]) => REPORTED_HEADERS.includes(name)));
    return { status: this.status, headers };
  }
}
