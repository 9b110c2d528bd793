// Prints a tool for each common type of zod, and calls with zod's own verdict on each.
import { stdout } from "node:process";
import * as current from "zod";
import * as older from "zod-older";

/** Every type is also sent these. */
const STRAYS = [null, true, 7, "text", [], {}];
const UUID = "3f2b8c1e-5d4a-4b6f-9a7e-1c2d3e4f5a6b";

/**
 * @param {typeof current} z
 * @returns {Record<string, [current.ZodType, ...unknown[]]>} each type, and values on both sides of it
 */
function types(z) {
  const point = z.object({ x: z.number(), label: z.string().optional() });
  /** @type {current.ZodType} */
  const tree = z.object({ name: z.string(), kids: z.array(z.lazy(() => tree)).optional() });
  const get = z.object({ op: z.literal("get"), id: z.int() });
  const put = z.object({ op: z.literal("put"), body: z.string() });
  const times = ["2030-01-31T10:00:00Z", "2030-01-31T10:00:00+01:00", "2030-01-31T10:00:00", "2030-02-30T10:00:00Z"];
  return {
    string: [z.string().min(2).max(4), "a", "ab", "abcd", "abcde"],
    regex: [z.string().regex(/^(?=.*\d)(?!.*\s)[\w-]{3,}$/), "ab1", "abc", "a 1b", "1"],
    affixes: [z.string().startsWith("a.").endsWith("z").includes("m"), "a.mz", "abmz", "a.z"],
    lowercase: [z.string().lowercase(), "ab", "Ab"],
    template: [z.templateLiteral([z.number(), "px"]), "1.5px", "px"],
    email: [z.email(), "a.b@c.de", ".a@c.de", "a..b@c.de", "a@c", "a'b+c@d.example"],
    uuid: [z.uuid(), UUID, UUID.toUpperCase(), UUID.replaceAll("-", ""), UUID.replace("4b6f", "0b6f")],
    url: [z.url(), "https://a.example/p?q#f", "mailto:a@b.example", "a.example", "https://a.example/é"],
    hostname: [z.hostname(), "a.example", "a.example.", "-a.example", "a_b", "a.".repeat(127) + "a"],
    ipv4: [z.ipv4(), "192.0.2.1", "192.0.2.256", "192.0.2"],
    ipv6: [z.ipv6(), "2001:db8::1", "::", "2001:db8:::1"],
    cidr: [z.cidrv4(), "192.0.2.0/24", "192.0.2.0/33"],
    date: [z.iso.date(), "2028-02-29", "2027-02-29", "2027-1-1"],
    time: [z.iso.time(), "10:00", "10:00:59.5", "10:00:00Z", "24:00"],
    datetime: [z.iso.datetime(), ...times],
    datetime_offset: [z.iso.datetime({ offset: true }), ...times],
    datetime_local: [z.iso.datetime({ local: true }), ...times],
    duration: [z.iso.duration(), "P1DT2H", "P2W", "PT5M", "PT1.5S", "P", "PT", "P1DT", "P1W2D"],
    base64: [z.base64(), "YWI=", "YWI", ""],
    emoji: [z.emoji(), "😀", "😀a"],
    phone: [z.e164(), "+14155550100", "4155550100"],
    ulid: [z.ulid(), "01ARZ3NDEKTSV4RRFFQ69G5FAV", "01ARZ"],
    number: [z.number().gt(0).lte(10).multipleOf(0.5), 0, 0.5, 0.7, 10, 10.5],
    integer: [z.int().nonnegative(), 0, -1, 1.5, 2 ** 53],
    boolean: [z.boolean(), false, "true"],
    enum: [z.enum(["a", "b"]), "a", "A"],
    literal: [z.literal([7, "text"]), 8],
    nullable: [z.string().nullable(), ""],
    optional: [z.int().optional(), undefined],
    default: [z.int().max(5).default(3), undefined, 5],
    array: [z.array(z.int()).min(1).max(2), [1], [1, 2, 3], ["1"]],
    tuple: [z.tuple([z.string(), z.int()]), ["a", 1], [1, "a"], ["a"], ["a", 1, 2]],
    record: [z.record(z.string().min(2), z.int()), { ab: 1 }, { a: 1 }, { ab: "1" }],
    object: [point, { x: 1 }, { x: 1, label: null }, { x: 1, other: 2 }],
    strict_object: [z.strictObject({ x: z.int() }), { x: 1 }, { x: 1, other: 2 }],
    loose_object: [z.looseObject({ x: z.int() }), { x: 1, other: 2 }, { other: 2 }],
    union: [z.union([z.int(), point]), { x: 1 }, 1.5],
    tagged: [z.discriminatedUnion("op", [get, put]), { op: "get", id: 1 }, { op: "put", id: 1 }, { op: "put", body: "" }],
    intersection: [z.intersection(point, get), { x: 1, op: "get", id: 1 }, { x: 1 }],
    recursive: [tree, { name: "a", kids: [{ name: "b", kids: [] }] }, { name: "a", kids: [{}] }],
    json: [z.json(), { a: [1, null] }],
    any: [z.any()],
  };
}

/** @type {object[]} */
const tools = [];
/** @type {object[]} */
const calls = [];
/** @type {[string, typeof current, "draft-2020-12" | "draft-7"][]} */
const versions = [
  ["zod", current, "draft-2020-12"],
  // The MCP SDK asks for draft-07.
  ["older", /** @type {typeof current} */ (/** @type {unknown} */ (older)), "draft-7"],
];
for (const [version, z, target] of versions) {
  for (const [kind, [type, ...values]] of Object.entries(types(z))) {
    const [name, schema] = [`${version}_${kind}`, z.object({ value: type })];
    tools.push({ name, description: kind, inputSchema: z.toJSONSchema(schema, { io: "input", target }) });
    for (const value of [...values, ...STRAYS]) {
      calls.push({ tool: name, arguments: { value }, valid: schema.safeParse({ value }).success });
    }
  }
}
stdout.write(JSON.stringify({ tools, calls }));
