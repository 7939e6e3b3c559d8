// Triage from Node, with nothing but the .proto files: one complaint in a call, or several over a stream.

import { join } from "node:path";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const contract = loadSync("bedside/v1/service.proto", {
  includeDirs: [join(import.meta.dirname, "../../proto")],
  enums: String,
  defaults: true,
});
const { DecisionService } = grpc.loadPackageDefinition(contract).bedside.v1;

// For loopback only. Elsewhere use grpc.credentials.createSsl, and the metadata "authorization: Bearer KEY".
const address = process.env.BEDSIDE_SERVER ?? "127.0.0.1:50051";
const client = new DecisionService(address, grpc.credentials.createInsecure());
const options = { deadline: Date.now() + 30_000 };

function describe({ urgency, abstention, departments }) {
  return `${urgency}, ${abstention ? `no prediction: ${abstention.message}` : departments[0].id}`;
}

async function askOne(text) {
  console.log(describe(await promisify(client.triage.bind(client))({ text, topK: 1 }, options)));
}

async function askMany(texts) {
  const stream = client.stream(options);
  stream.end({ items: texts.map((text, at) => ({ id: String(at), triage: { text, topK: 1 } })) });
  // Results come in any order, and a bad item fails alone.
  for await (const { results } of stream) {
    for (const { id, error, triage } of results) {
      console.log(id, error ? `failed: ${error.message}` : describe(triage));
    }
  }
}

const texts = process.argv.slice(2);
try {
  await (texts.length === 1 ? askOne(texts[0]) : askMany(texts));
} catch (failure) {
  const [detail] = failure.metadata?.get("bedside-error-bin") ?? [];
  const error = detail && contract["bedside.v1.Error"].deserialize(detail);
  console.error(error ? `${error.reason}: ${error.message}` : failure.message);
  process.exitCode = 1;
} finally {
  client.close();
}
