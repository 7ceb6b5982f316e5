import { Page } from "../../components/page.js";
import { html } from "../../lib/dom.js";

export default function HealthPage() {
  return html`<${Page} title="Health" />`;
}
