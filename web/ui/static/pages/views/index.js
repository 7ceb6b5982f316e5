// Saved lists of graphs.
import { BrokenFiles } from "../../components/broken-files.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Icon } from "../../components/icon.js";
import { Page, Section } from "../../components/page.js";
import { html, useLayoutEffect, useRef, useState } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { href, setQuery, useQuery } from "../../lib/router.js";
import { useSession } from "../../lib/session.js";
import { change, hasStatus, useAction } from "../../lib/use-action.js";
import { useApi } from "../../lib/use-api.js";
import { DeleteView, NewView, RenameView, viewIsGone } from "./dialogs.js";
import { ViewGraphs } from "./view-graphs.js";

/** @import { View, Views } from "../../lib/types.js" */

const howToAdd = "Open the menu of any graph, and choose “Save to a view”.";

/** ganglia-web's sizes, as the least width of a card and the height of its drawing. @type {Record<string, number[]>} */
const sizes = { small: [300, 100], medium: [380, 130], xlarge: [700, 300], xxlarge: [1100, 420] };

/** @param {{views: Views["views"], current?: string}} props */
function ViewList({ views, current }) {
  const [creating, setCreating] = useState(false);
  const sorted = views.toSorted((a, b) => byName(a.parent, b.parent) || byName(a.name, b.name));
  return html`<nav class="view-list" aria-label="Views">
    ${sorted.map(
      ({ name, parent }, i) =>
        html`${parent !== (sorted[i - 1]?.parent ?? "") && html`<p class="muted truncate">${parent}</p>`}
          <a class="truncate" href=${href({ page: "views", vn: name })} aria-current=${name === current ? "page" : undefined}>${name}</a>`,
    )}
    <button type="button" class="button quiet" onClick=${() => setCreating(true)}><${Icon} name="plus" />New view</button>
    ${creating && html`<${NewView} onClose=${() => setCreating(false)} />`}
  </nav>`;
}

/** @param {{view: View}} props */
function OneView({ view }) {
  const editable = useSession().can_edit;
  const [dialog, setDialog] = useState("");
  const { problem, run, dismiss } = useAction();
  const items = [...new Set(view.graphs.map(({ item }) => item))];
  const [width, height] = Object.hasOwn(sizes, view.size) ? sizes[view.size] : [460, 180];

  const cards = useRef(/** @type {HTMLElement | null} */ (null));
  const focusAt = useRef(/** @type {number | null} */ (null));

  // Moving or removing a card takes the focus off its menu.
  useLayoutEffect(() => {
    const item = focusAt.current === null ? undefined : items[Math.min(focusAt.current, items.length - 1)];
    const card = cards.current?.children[view.graphs.findIndex((graph) => graph.item === item)];
    /** @type {HTMLElement | null | undefined} */ (card?.querySelector("button") ?? card?.querySelector("a"))?.focus();
    focusAt.current = null;
  }, [view.revision]);

  /** @param {number[]} kept the items in their new order @param {number} place of the card to focus */
  async function rearrange(kept, place) {
    focusAt.current = place;
    try {
      await change("PATCH", "view", { vn: view.name }, { items: kept, revision: view.revision });
    } catch (refusal) {
      focusAt.current = null;
      const changed = "Someone else has just changed this view, so your change was not made. This is how it is now.";
      if (hasStatus(refusal, 404, 409))
        throw new Error(hasStatus(refusal, 404) ? viewIsGone : changed, { cause: refusal });
      throw refusal;
    }
  }

  /** The first view is shown if none is named, and another may become the first. @param {string} which */
  function open(which) {
    setQuery({ vn: view.name }, { replace: true });
    setDialog(which);
  }

  /** @param {number} item */
  function actionsOf(item) {
    const at = items.indexOf(item);
    const others = items.toSpliced(at, 1);
    const keep = (/** @type {number[]} */ kept) => () =>
      run(() => rearrange(kept, kept.includes(item) ? kept.indexOf(item) : at));
    return [
      ...(at > 0 ? [{ label: "Move earlier", run: keep(others.toSpliced(at - 1, 0, item)) }] : []),
      ...(at < others.length ? [{ label: "Move later", run: keep(others.toSpliced(at + 1, 0, item)) }] : []),
      { label: "Remove from this view", run: keep(others) },
    ];
  }

  const tools = html`${
    editable &&
    html`<button type="button" class="button quiet" onClick=${() => open("rename")}>Rename</button>
      <button type="button" class="button quiet" onClick=${() => open("delete")}>Delete</button>`
  }
    <a class="button" href=${href({ page: "wall", vn: view.name })}><${Icon} name="play" />Wall display</a>`;
  return html`<${Section} title=${view.name} note=${plural(view.graphs.length, "graph")} tools=${tools}>
    ${problem && html`<div class="toast" role="alert"><${Notice}>${problem} <button type="button" class="link" onClick=${dismiss}>Dismiss</button><//></div>`}
    ${view.graphs.length === 0 && html`<${Empty} title="This view has no graphs">${howToAdd}<//>`}
    <div ref=${cards} class="cards" style=${{ "--card-width": `${width}px` }}>
      <${ViewGraphs} graphs=${view.graphs} commonAxis=${view.common_y_axis} height=${height} actionsOf=${editable ? actionsOf : undefined} />
    </div>
    ${dialog && html`<${dialog === "rename" ? RenameView : DeleteView} view=${view} onClose=${() => setDialog("")} />`}
  <//>`;
}

export default function ViewsPage() {
  const named = useQuery().get("vn");
  const list = useApi("views");
  // A list that is being fetched again may begin with a view that has just been deleted.
  const current = named ?? (list.loading ? undefined : list.data?.views[0]?.name);
  const view = useApi(current ? "view" : null, { vn: current });
  return html`<${Page} title="Views">
    <${Loaded} result=${list} what="the views">
      ${(/** @type {Views} */ { views, broken }) =>
        html`<${BrokenFiles} files=${broken} />
          <div class="views">
            <${ViewList} views=${views} current=${current} />
            <div>
              ${
                current || views.length > 0
                  ? html`<${Loaded} result=${view} what="the view">${(/** @type {View} */ data) => html`<${OneView} key=${data.name} view=${data} />`}<//>`
                  : html`<${Empty} title="No views yet">A view is a saved list of graphs. ${howToAdd}<//>`
              }
            </div>
          </div>`}
    <//>
  <//>`;
}
