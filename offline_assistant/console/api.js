// The console's only way to the engine.

const KEY = "offline-assistant-key";

export const session = {
  get key() {
    return localStorage.getItem(KEY);
  },
  set key(value) {
    if (value) localStorage.setItem(KEY, value);
    else localStorage.removeItem(KEY);
    dispatchEvent(new Event("session"));
  },
};

async function send(method, path, body, signal) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { authorization: `Bearer ${session.key}`, "x-offline-assistant-file-ids": "1" };
  if (isJson) headers["content-type"] = "application/json";
  let response;
  try {
    response = await fetch(`v1/${path}`, { method, headers, signal, body: isJson ? JSON.stringify(body) : body });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Is it still running?");
  }
  if (response.ok) return response;
  if (response.status === 401) session.key = null;
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.error?.message ?? `The server answered ${response.status}.`);
}

export const get = async (path) => (await send("GET", path)).json();
export const post = async (path, body = {}) => (await send("POST", path, body)).json();
export const remove = async (path) => (await send("DELETE", path)).json();

/** Up to `most` of a list, newest first. */
export async function list(path, most = Infinity, query = {}) {
  const all = { data: [], has_more: true };
  while (all.has_more && all.data.length < most) {
    const cursor = { limit: Math.min(100, most - all.data.length), after: all.data.at(-1)?.id ?? "" };
    const page = await get(`${path}?${new URLSearchParams({ ...query, ...cursor })}`);
    all.data.push(...page.data);
    all.has_more = page.has_more;
  }
  return all;
}

export function upload(file) {
  const form = new FormData();
  form.append("purpose", "assistants");
  form.append("file", file);
  return post("files", form);
}

/** Resolves once the server has accepted the request, to its events as [name, data]. */
export async function stream(path, body, signal) {
  const response = await send("POST", path, { ...body, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  return (async function* () {
    let held = "";
    for (let piece; !(piece = await reader.read()).done; ) {
      const frames = (held + piece.value).split("\n\n");
      held = frames.pop();
      for (const frame of frames) {
        const [, name, data] = frame.match(/^event: (.*)\ndata: (\{.*)$/) ?? [];
        if (name) yield [name.replace("thread.", ""), JSON.parse(data)];
      }
    }
  })();
}

/** The type is ours to give: a stored file must never open as a page of this origin. */
export async function contentUrl(fileId, type = "application/octet-stream") {
  const content = await (await send("GET", `files/${fileId}/content`)).blob();
  return URL.createObjectURL(new Blob([content], { type }));
}

export const baseName = (filename) => filename.split("/").at(-1);

export async function download(fileId) {
  const [file, href] = await Promise.all([get(`files/${fileId}`), contentUrl(fileId)]);
  Object.assign(document.createElement("a"), { href, download: baseName(file.filename) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
