//! The tool `list_cases`.

use credence_core::{
    Json,
    render::phrases::count,
    text::{plain, quoted},
};
use tokio_postgres::Row;

use super::{
    arguments::{Arguments, one_of},
    failure::Failure,
    options::Fixed,
    pool::Pool,
};

const PAGE: usize = 50;

const IN_FORCE: &str = "FROM credence_reports.decisions \
    WHERE case_id = listed.case_id AND deleted_at IS NULL AND superseded_at IS NULL";
const ANSWERS: &str = "FROM credence.events WHERE case_id = listed.case_id AND event = 'proposal.answered'";

/// The values of `only`.
pub const FILTERS: [&str; 3] = ["all", "undecided", "approved"];

pub async fn list_cases(pool: &Pool, fixed: &Fixed, given: &Arguments<'_>) -> Result<String, Failure> {
    let only = given.optional("only")?.map(|only| one_of("only", &only, &FILTERS)).transpose()?;
    // The first condition is quick to test of many cases. The second needs a case's live state.
    let (likely, wanted) = match only {
        Some("undecided") => {
            (format!("NOT EXISTS (SELECT {IN_FORCE})"), "NOT 'waiting' = ANY (proposals) AND held IS NOT TRUE")
        }
        Some("approved") => (format!("EXISTS (SELECT {ANSWERS})"), "'approved' = ANY (proposals) AND held IS NOT TRUE"),
        _ => ("true".into(), "true"),
    };
    let ledger = &pool.ledger_schema;
    let is_erased = match pool.sees_steps {
        true => format!("EXISTS (SELECT FROM {ledger}.steps WHERE (case_id, call) = (listed.case_id, 'erase_case'))"),
        false => "false".into(),
    };
    // Each `OFFSET 0` stops the planner from merging the subqueries. The cases then stay in order and each is looked up
    // only when it is needed, so a page reads no later case.
    let sql = format!(
        "SELECT * FROM ( \
            SELECT case_id, title, held, autonomy, (SELECT count(*) {IN_FORCE}) AS decisions, \
                ARRAY(SELECT status FROM credence_reports.proposals WHERE case_id = listed.case_id) AS proposals \
            FROM (SELECT case_id, to_jsonb(listed) ->> 'title' AS title FROM {ledger}.cases AS listed \
                WHERE case_id > $1 AND case_id = coalesce($2, case_id) AND {likely} AND NOT {is_erased} \
                ORDER BY case_id OFFSET 0) AS listed, \
                LATERAL (SELECT held, autonomy FROM credence_reports.cases WHERE case_id = listed.case_id OFFSET 0) AS now \
            WHERE strpos(credence.folded(concat(case_id, ' ', title)), credence.folded($3)) > 0 OFFSET 0) AS described \
         WHERE {wanted} LIMIT {}",
        PAGE + 1
    );
    let (after, search) = (given.optional("after")?.unwrap_or_default(), given.optional("search")?.unwrap_or_default());
    let rows = pool.all(&sql, &[Some(&after), fixed.case.as_deref(), Some(&search)]).await?;
    let mut lines = Vec::from_iter(rows.iter().take(PAGE).map(line));
    match rows.len() {
        0 => lines.push("No case was found.".into()),
        found if found > PAGE => lines.push("There are more: call again, with the last id above as after.".into()),
        _ => {}
    }
    Ok(lines.join("\n"))
}

fn line(row: &Row) -> String {
    let title = row.get::<_, Option<&str>>("title").map(|title| format!(", titled {}", quoted(title)));
    let held = match row.get("held") {
        Some(true) => "HELD",
        Some(false) => "not held",
        None => "may be held",
    };
    let mut facts = vec![held.into(), count(row.get::<_, i64>("decisions") as usize, "decision")];
    facts.extend((row.get::<_, Option<&str>>("autonomy") == Some("denied")).then(|| "no autonomy".into()));
    let mut statuses: Vec<&str> = row.get("proposals");
    statuses.sort_unstable();
    facts.extend(statuses.chunk_by(|a, b| a == b).map(|same| count(same.len(), &format!("{} proposal", same[0]))));
    format!("Case {}{}: {}", exact(row.get("case_id")), title.unwrap_or_default(), facts.join(", "))
}

/// As a JSON string that is never cut, so that the model can pass it back.
fn exact(case_id: &str) -> String {
    plain(Json::of(case_id).as_str()).into_owned()
}
