// Texts that each show one thing about tokenizers, and a request to each provider.

export const WELCOME = `Models don't read letters. They read tokens, and no two tokenizers cut alike:
antidisestablishmentarianism, 1234567.89, naïve café, 東京 🦊`;

export const EXAMPLES = {
  "Capitals and spaces": "egg\nEgg\nEGG\nan egg, an Egg, an EGG\nan  egg   with    room\nand a space at the end ",
  Numbers: "7 42 365 2048 65536 1234567890\n3.14159265 and 1,000,000\n127 + 677 = 804\n2031-04-09T17:30:00Z",
  Code: `def count_words(lines):
    totals = {}
    for line in lines:
        for word in line.split():
            totals[word] = totals.get(word, 0) + 1
    return totals

if (ready) {
\tconsole.log("done");
}`,
  Emoji: "A face 🙂, a thumb 👍 and its tone 👍🏽\nA flag is two letters: 🇧🇷\nA family is four people, joined: 👨‍👩‍👧‍👦",
  Languages: `The library opens at nine.
Die Bibliothek öffnet um neun.
Библиотека открывается в девять.
تفتح المكتبة في التاسعة.
הספרייה נפתחת בתשע.
पुस्तकालय नौ बजे खुलता है।
图书馆九点开门。
図書館は九時に開きます。
도서관은 아홉 시에 엽니다.`,
};

const SYSTEM =
  "You help travellers with trains in Norway. Look up times rather than guess, and answer in two sentences.";
const QUESTION = "When is the first train from Oslo to Bergen tomorrow?";
const REPLY = "It leaves Oslo S at 06:25 and reaches Bergen at 13:05.";
const FOLLOW_UP = "Will I need a raincoat when I get there?";
const TOOLS = [
  tool("find_trains", "List the trains between two stations on one day.", ["origin", "destination", "date"]),
  tool("get_forecast", "Give the weather forecast for a town.", ["town"]),
];
const TURNS = [
  { role: "user", content: QUESTION },
  { role: "assistant", content: REPLY },
  { role: "user", content: FOLLOW_UP },
];

function tool(name, description, required) {
  const properties = Object.fromEntries(required.map((each) => [each, { type: "string" }]));
  return { name, description, parameters: { type: "object", properties, required } };
}

/** Indented, but with each short object or list of plain values on one line. */
const written = (body) =>
  JSON.stringify(body, null, 2).replace(/[{[]\n[^{}[\]]{1,110}[}\]]/g, (short) =>
    short.replace(/,\n */g, ", ").replace(/\n */g, ""),
  );

/** One conversation, as each provider's API takes it. */
export const REQUESTS = {
  OpenAI: written({
    model: "gpt-4o",
    messages: [{ role: "system", content: SYSTEM }, ...TURNS],
    tools: TOOLS.map((each) => ({ type: "function", function: each })),
  }),
  Anthropic: written({
    model: "claude-sonnet-4-5",
    max_tokens: 1024,
    system: SYSTEM,
    messages: TURNS,
    tools: TOOLS.map(({ parameters, ...rest }) => ({ ...rest, input_schema: parameters })),
  }),
  Gemini: written({
    systemInstruction: { parts: [{ text: SYSTEM }] },
    contents: TURNS.map(({ role, content }) => ({
      role: role === "user" ? role : "model",
      parts: [{ text: content }],
    })),
    tools: [{ functionDeclarations: TOOLS }],
  }),
};
