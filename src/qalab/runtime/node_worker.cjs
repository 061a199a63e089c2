// Answers each line of JSON on standard input with one line on standard output, until the input ends.
const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");

const answer = process.stdout.write.bind(process.stdout);
process.stdout.write = () => true; // What a user's code logs must not be taken for an answer.
const AsyncFunction = (async () => {}).constructor;
const fromFolder = createRequire(process.cwd() + "/");
const functions = new Map();

function compile(code, names) {
  const build = (body) => new AsyncFunction(...names, "require", body);
  try {
    return build(`return (${code.replace(/[;\s]+$/, "")}\n)`);
  } catch {
    const body = build(code);
    // Statements with no `return` give the value of the last one.
    return code.includes("\n") || /\breturn\b/.test(code) ? body : build(`return eval(${JSON.stringify(code)})`);
  }
}

async function load({ code, file, name, construct }, names) {
  if (file === undefined) {
    const inline = compile(code, names);
    return async (...values) => {
      const result = await inline(...values, fromFolder);
      return typeof result === "function" ? result(...values) : result;
    };
  }
  const module = await import(pathToFileURL(file));
  const found = name ? (module[name] ?? module.default?.[name]) : (module.default?.default ?? module.default);
  if (typeof found !== "function") throw new Error(`it exports no function${name ? " " + name : ""}`);
  if (construct === undefined) return found;
  if (!found.prototype?.callApi && !String(found).startsWith("class")) return found;
  const provider = new found(construct);
  return (...values) => provider.callApi(...values);
}

async function serve({ script, values }) {
  const key = JSON.stringify([script, Object.keys(values)]);
  try {
    if (functions.size > 1000) functions.clear();
    if (!functions.has(key)) functions.set(key, await load(script, Object.keys(values)));
    const call = functions.get(key);
    try {
      return JSON.stringify({ value: await call(...Object.values(values)) });
    } catch (error) {
      if (error instanceof ReferenceError || /MODULE_NOT_FOUND/.test(error?.code)) throw error;
      return JSON.stringify({ raised: String(error) });
    }
  } catch (error) {
    return JSON.stringify({ broken: String(error) });
  }
}

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", async (line) => answer((await serve(JSON.parse(line))) + "\n"))
  .on("close", () => process.exit());
