import { datasetHref, findDataset, isUpload } from "../lib/datasets.js";
import { useLoad } from "../lib/loading.js";
import { html } from "../lib/ui.js";

export function DatasetLink({ id }) {
  const { data } = useLoad((signal) => findDataset(id, signal), [id]);
  if (data === null) return "a deleted upload";
  return isUpload(id) ? html`<a href=${datasetHref(id)}>${data?.name ?? "an upload"}</a>` : id;
}
