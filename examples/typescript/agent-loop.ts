// An agent's loop: record what it learned, read the case, and decide on what it read. Running it again is safe.
//
// usage: npm start -- CASE_ID    (connects through PGHOST, PGDATABASE and the like; see ../setup.sql)
import pg from "pg";

interface Reading {
  // JSON.parse rounds 9007199254740993, so use this id and never compute one from parsed values.
  read: string;
  text: string;
  brief: { answers: { subject: string; key: string; value: unknown; tied: boolean }[] };
}

interface Decision {
  outcome: string;
  snapshotId: string;
  mayAct: boolean;
}

const META = { model: "underwriter-3", client: "typescript" };
const ATTEMPTS = 5;
// A stale read, a serialization failure, a deadlock.
const WORTH_RETRYING = new Set(["CR001", "40001", "40P01"]);

const APPLY = "SELECT ledger.apply($1, 'extract', $2)";
const READ = "SELECT credence_read($1, $2) AS reading";
const DECIDE = "SELECT ledger.decide($1, 'underwrite', $2, read => $3, meta => $4) AS decision";

/** Stands where a model would read the documents, with schemas/changes.strict.schema.json for its output. */
function extract(): object {
  const payslip = { kind: "payslip", uri: "s3://loans/7/payslip.pdf" };
  return {
    open: { title: "Mortgage on 14 Mill Lane" },
    claims: [{ subject: "applicant", key: "income", value: 52000, sources: [payslip] }],
  };
}

/** Stands where a model would decide, with the reading's `text` in its prompt. No transaction is open meanwhile. */
function think({ brief }: Reading): string {
  const incomes = brief.answers.filter(({ key, tied }) => key === "income" && !tied).map(({ value }) => Number(value));
  return incomes.length > 0 && Math.min(...incomes) >= 40_000 ? "approved" : "declined";
}

/** Each step takes effect once, so a retry simply starts from the top. */
async function work(client: pg.Client, caseId: string): Promise<string> {
  const changes = extract();
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    try {
      await client.query(APPLY, [caseId, changes]);
      const [{ reading }] = (await client.query<{ reading: Reading }>(READ, [caseId, META])).rows;
      const { rows } = await client.query<{ decision: Decision }>(DECIDE, [caseId, think(reading), reading.read, META]);
      // After a replay, the record and not the model says what was decided.
      const { outcome, snapshotId, mayAct } = rows[0].decision;
      return `${mayAct ? "" : "do not act before a review: "}${outcome} on snapshot ${snapshotId}`;
    } catch (error) {
      if (!(error instanceof pg.DatabaseError && error.code && WORTH_RETRYING.has(error.code))) throw error;
      console.log(`reading again after ${error.code}`);
    }
  }
  throw new Error(`the case changed during each of ${String(ATTEMPTS)} attempts`);
}

if (process.argv.length !== 3) {
  console.error("usage: npm start -- CASE_ID");
  process.exit(1);
}

const client = new pg.Client();
try {
  await client.connect();
  console.log(await work(client, process.argv[2]));
} catch (error) {
  // A hold (CR002) ends here too: it is for a person to release, so retrying would not help.
  const detail = error instanceof pg.DatabaseError ? (error.detail ?? "") : "";
  console.error(`no decision: ${error instanceof Error ? error.message : String(error)}\n${detail}`.trimEnd());
  process.exitCode = 1;
} finally {
  await client.end();
}
