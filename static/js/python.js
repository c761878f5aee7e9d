// Colours for the editor, which cannot wait for the server at each key. The classes are code.css's.
const words = (list) => String.raw`\b(?:${list.replaceAll(" ", "|")})\b`;
const quoted = (quote) => String.raw`${quote.repeat(3)}(?:\\[^]|[^\\])*?(?:${quote.repeat(3)}|\\?$)|${quote}(?:\\[^]|[^\\\n${quote}])*${quote}?`;

const KINDS = {
  comment: String.raw`#[^\n]*`,
  string: String.raw`(?:\b[rbfuRBFU]{1,2})?(?:${quoted('"')}|${quoted("'")})`,
  keyword: words("and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield"),
  literal: String.raw`${words("True False None")}|\b\d[\w.]*`,
  name: words("abs all any bool dict enumerate filter float int isinstance len list map max min open print range repr reversed round set sorted str sum tuple type zip"),
};
const TOKEN = new RegExp(Object.values(KINDS).map((pattern) => `(${pattern})`).join("|"), "g");
const UNSEEN = /(?![\t\n -~])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const CLASSES = Object.keys(KINDS);

const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

// The HTML of each line.
export function colouredLines(code) {
  const html = escape(code).replace(TOKEN, (text, ...groups) => {
    const kind = CLASSES.find((_, place) => groups[place] !== undefined);
    return `<span class="${kind}">${text.replaceAll("\n", `</span>\n<span class="${kind}">`)}</span>`;
  });
  return html.replace(UNSEEN, '<span class="unseen-mark">$&</span>').split("\n");
}
