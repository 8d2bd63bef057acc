// An answer as Markdown, with maths, highlighted code and citations. Its HTML stays text, and its images never load.

import { html, useLayoutEffect, useRef } from "./vendor/preact.js";

const escaped = (text) => Object.assign(document.createElement("span"), { textContent: text }).innerHTML;
// Private-use characters hold a citation's place through Markdown.
const [OPEN, CLOSE] = ["\uf8f0", "\uf8f1"];
// A dollar sign opens maths only where it cannot be a price.
const MATHS = /^(?:\$\$([^]+?)\$\$|\\\[([^]+?)\\\]|\\\((.+?)\\\)|\$(?![\s\d,.]+(?:\s\p{L}{2}|\p{Lo}))(?=\S)([^$\n]*[^\s$\\])\$(?![\w]))/u;

const parser = new marked.Marked({
  breaks: true,
  renderer: {
    html: ({ text }) => escaped(text),
    // Inside a raw <script> or <pre> tag, marked would pass text through as it is.
    text: (token) => (token.escaped ? escaped(token.text) : false),
    image: ({ text }) => escaped(text),
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
  extensions: [
    {
      name: "maths",
      level: "inline",
      start: (source) => source.match(/\$|\\[[(]/)?.index,
      tokenizer(source) {
        const match = source.match(MATHS);
        return match && { type: "maths", raw: match[0], tex: match.slice(1).join(""), isBlock: match[1] || match[2] };
      },
      renderer: ({ tex, isBlock }) => `<span class="maths${isBlock ? " block" : ""}">${escaped(tex)}</span>`,
    },
  ],
});

const ALLOWED = {
  ALLOWED_TAGS: "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "class", "start", "align"],
  ALLOWED_URI_REGEXP: /^(https?:\/\/|\d+$|(left|center|right)$)/,
  RETURN_DOM_FRAGMENT: true,
};

function highlight(code) {
  const language = code.className.replace("language-", "");
  if (hljs.getLanguage(language)) code.innerHTML = hljs.highlight(code.textContent, { language }).value;
}

function withPlaceholders(value, citations) {
  // The API counts characters, where JavaScript would count UTF-16 units.
  const characters = Array.from(value, (character) => (character === OPEN || character === CLOSE ? "\ufffd" : character));
  citations.forEach((note, at) => {
    characters.fill("", note.start_index, note.end_index)[note.start_index] = `${OPEN}${at}${CLOSE}`;
  });
  return characters.join("");
}

function citationButton(note, onCite) {
  const { filename, page } = note.file_citation;
  const source = page ? `${filename}, page ${page}` : filename;
  const textContent = Number(note.text.match(/(\d+)†/)[1]) + 1;
  const properties = { className: "citation", textContent, title: source, ariaLabel: `Source: ${source}` };
  return Object.assign(document.createElement("button"), properties, { onclick: () => onCite(note.file_citation) });
}

function rendered(value, citations, onCite) {
  const content = DOMPurify.sanitize(parser.parse(withPlaceholders(value, citations)), ALLOWED);
  content.querySelectorAll("pre code").forEach(highlight);
  for (const link of content.querySelectorAll("a[href]")) {
    Object.assign(link, { target: "_blank", rel: "noreferrer", title: link.href });
  }
  for (const maths of content.querySelectorAll(".maths")) {
    const options = { output: "mathml", displayMode: maths.matches(".block"), strict: false };
    const tex = maths.textContent;
    try {
      katex.render(tex, maths, options);
    } catch {
      maths.textContent = tex;
    }
  }
  const walker = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  const marked = [];
  while (walker.nextNode()) if (walker.currentNode.data.includes(OPEN)) marked.push(walker.currentNode);
  for (const node of marked) {
    const parts = node.data.split(new RegExp(`${OPEN}(\\d+)${CLOSE}`));
    node.replaceWith(...parts.map((part, at) => (at % 2 && citations[part] ? citationButton(citations[part], onCite) : part)));
  }
  return content;
}

export function Markdown({ value, annotations, onCite }) {
  const box = useRef();
  const citations = annotations.filter((note) => note.type === "file_citation");
  useLayoutEffect(() => box.current.replaceChildren(rendered(value, citations, onCite)), [value, citations.length]);
  return html`<div class="markdown" dir="auto" ref=${box} />`;
}

export function Code({ text, language }) {
  const code = useRef();
  useLayoutEffect(() => {
    code.current.textContent = text;
    highlight(code.current);
  }, [text]);
  return html`<pre tabindex="0"><code class=${`language-${language}`} ref=${code} /></pre>`;
}
