import { Field } from "../../components/controls.js";
import { EditDialog } from "../../components/dialog.js";
import { parseLength, parseTime } from "../../lib/calendar.js";
import { currentTime, zone } from "../../lib/clock.js";
import { html, useId } from "../../lib/dom.js";
import { FieldError, change } from "../../lib/use-action.js";
import { useApi } from "../../lib/use-api.js";

/** @import { Grid } from "../../lib/types.js" */

/** @param {string} text such as "alertname=X, instance=etcd" */
function readLabels(text) {
  const pairs = text.split(/,(?=\s*\w+\s*=)/).filter((pair) => pair.trim());
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, name, value] = /^\s*(\w+)\s*=\s*"?([^~].*?)"?\s*$/.exec(pair) ?? [];
      if (!name) throw new FieldError("labels", "Write each as name=value, with commas between them.");
      return [name, value];
    }),
  );
}

/** @param {Record<string, string>} fields */
function readTimes(fields) {
  const now = currentTime();
  const typed = fields.start.trim();
  const start = /^\d{1,8}$/.test(typed) ? null : parseTime(typed, now, zone());
  if (start === null)
    throw new FieldError("start", `“${typed}” is not a time. Write “now”, “22:00”, “+2 h” or “2027-01-31 14:05”.`);
  const length = parseLength(fields.for);
  if (!length)
    throw new FieldError("for", `“${fields.for.trim()}” is not a length. Write “30 min”, “4 h” or “2 days”.`);
  if (start + length <= now)
    throw new FieldError("start", "That silence would be over already. For tomorrow, give the date too.");
  return { start: start > now ? start : undefined, for: start > now ? length : start + length - now };
}

/**
 * Adds a silence, now or planned.
 * @param {{cluster?: string, hosts?: string, labels?: Record<string, string | undefined>, onClose: () => void}} props
 */
export function SilenceDialog({ cluster = "", hosts = "", labels = {}, onClose }) {
  const list = useId();
  const grid = /** @type {Grid | undefined} */ (useApi("grid", {}, { once: true }).data);
  const matched = Object.entries(labels).flatMap(([name, value]) => (value ? `${name}=${value}` : []));

  /** @param {Record<string, string>} fields */
  async function submit(fields) {
    const body = {
      cluster: fields.cluster.trim(),
      hosts: fields.hosts.trim(),
      labels: readLabels(fields.labels),
      why: fields.why.trim(),
    };
    await change("POST", "silences", {}, { ...body, ...readTimes(fields) });
  }

  /** @param {string} label @param {string} name @param {string} value @param {object} [attributes] @param {string} [hint] */
  const field = (label, name, value, attributes, hint) =>
    html`<${Field} label=${label} hint=${hint}><input name=${name} autocomplete="off" defaultValue=${value} ...${attributes} /><//>`;
  return html`<${EditDialog} title="Add a silence" action="Silence" submit=${submit} onClose=${onClose}>
    ${field("Why", "why", "", { required: true })}
    <div class="pair">
      ${field("Hosts", "hosts", hosts, { placeholder: "All, or n[01-16,20]" })} ${field("Cluster", "cluster", cluster, { placeholder: "All", list })}
    </div>
    ${field("Only alerts with these labels", "labels", matched.join(", "), { placeholder: "Any alert" }, "Without labels, the hosts are shown as in maintenance.")}
    <div class="pair">${field("From", "start", "now", { required: true })} ${field("For", "for", "4 h", { required: true })}</div>
    <datalist id=${list}>${grid?.clusters.map(({ name }) => html`<option value=${name} />`)}</datalist>
  <//>`;
}
