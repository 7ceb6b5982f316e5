import { Search } from "../app/search.js";
import { Page } from "../components/page.js";
import { html } from "../lib/dom.js";
import { setQuery, useQuery } from "../lib/router.js";

export default function SearchPage() {
  const query = useQuery();
  // A link to a host without its cluster ends up here too.
  const text = query.get("q") ?? query.get("h") ?? "";
  const onText = (/** @type {string} */ q) => setQuery({ page: "search", q, h: null }, { replace: true });
  return html`<${Page} title="Search" timed=${false}>
    <div class="card flush search-page"><${Search} text=${text} onText=${onText} limit=${50} /></div>
  <//>`;
}
