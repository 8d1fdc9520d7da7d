import { html, LitElement } from "lit";

class TideRow extends LitElement {
  static shadowRootOptions = { mode: "closed" };
  static properties = { text: {} };

  render() {
    return html`<p>${this.text}</p>`;
  }
}

class TidePage extends LitElement {
  static properties = { tides: { state: true } };

  async firstUpdated() {
    this.tides = await (await fetch("/tides.json")).json();
  }

  render() {
    if (!this.tides) return html`<p>Loading</p>`;
    const rows = this.tides.rows.map((row) => html`<tide-row .text=${row}></tide-row>`);
    return html`<main>
      <h1><slot></slot></h1>
      <p>${this.tides.notice}</p>
      ${rows}
    </main>`;
  }
}

customElements.define("tide-row", TideRow);
customElements.define("tide-page", TidePage);
document.getElementById("app").innerHTML = "<tide-page>Tides by Lit</tide-page>";
