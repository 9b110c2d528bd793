//! The tables, which the first connection makes and every connection checks.

use futures_util::future::BoxFuture;
use tokio_postgres::Client;

use crate::Error;

const FORMAT: i32 = 1;

/// A plan that was made while the table was empty must serve once it is large.
const SETTINGS: &str = "SET lock_timeout = '4s'; SET statement_timeout = '4500ms';
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off";

/// Replicas that start at once take turns. Locks with two keys never meet those of records, which have one.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1634692724, 1)";

/// Unlike `to_regclass`, this sees what was committed while the lock was awaited.
const EXISTS: &str =
    "SELECT EXISTS (SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = 'aontu_format' AND nspname = ANY (current_schemas(false)))";

const CREATE: &str = "
    CREATE TABLE aontu_format (version integer NOT NULL, audit_key text NOT NULL);
    INSERT INTO aontu_format VALUES (1, gen_random_uuid()::text || gen_random_uuid()::text);
    CREATE TABLE aontu_state (address bytea PRIMARY KEY, long_key bytea, record bytea NOT NULL) WITH (fillfactor = 70);
    CREATE SEQUENCE aontu_order";

/// A crash may lose the last numbers that were given out. It also ends every connection, so each new one leaps them.
const END: &str = "SELECT setval('aontu_order', nextval('aontu_order') + 1000000); COMMIT";

pub fn set_up(client: &Client) -> BoxFuture<'_, Result<(), Error>> {
    Box::pin(async move {
        client.batch_execute(BEGIN).await?;
        if !client.query_one(EXISTS, &[]).await?.try_get::<_, bool>(0)? {
            client.batch_execute(CREATE).await?;
        }
        let format: Option<i32> =
            client.query_one("SELECT max(version) FROM aontu_format", &[]).await?.try_get(0)?;
        if format != Some(FORMAT) {
            return Err(Error::Unusable(
                "its tables have a format that this version of aontu does not know".into(),
            ));
        }
        Ok(client.batch_execute(&format!("{END}; {SETTINGS}")).await?)
    })
}
