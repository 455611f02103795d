// Usage: node verify.mjs FILE
// Exits with 0 only if FILE is a canonical envelope signed by its agent-id.
import { createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import canonicalize from "canonicalize";

const wire = readFileSync(process.argv[2], "utf8");
const envelope = JSON.parse(wire);
const canonical = canonicalize(envelope) === wire;

const params = envelope.params ?? envelope.result;
const signature = Buffer.from(params.signature, "base64url");
delete params.signature;

// The agent-id is the Ed25519 public key in base32.
const bits = [...params.headers["agent-id"]]
  .map((c) => "abcdefghijklmnopqrstuvwxyz234567".indexOf(c).toString(2).padStart(5, "0"))
  .join("");
const x = Buffer.from(bits.match(/.{8}/g).map((byte) => parseInt(byte, 2))).toString("base64url");
const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });

const good = canonical && verify(null, Buffer.from(canonicalize(envelope)), key, signature);
console.log(good ? "good" : "bad");
process.exitCode = good ? 0 : 1;
