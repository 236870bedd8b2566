// Each query gives a kind, a name, a label and printed SQL. It may add text that is compared as it
// is, and then an aside.
#include "common/base/text.h"
#include "common/source/postgres/definitions/readers.h"

namespace reckon::postgres {
namespace {

constexpr const char* kTables = R"(
SELECT CASE WHEN r.oid = root THEN 'table' ELSE 'partition' END,
  CASE WHEN prefix = '' THEN label ELSE r.oid::regclass::text END, label, pg_catalog.concat_ws(' ',
    CASE WHEN relpersistence = 'u' AND relkind <> 'p' THEN 'UNLOGGED' END,
    CASE relkind WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE' END,
    (SELECT home FROM homes WHERE space = relnamespace),
    (SELECT CASE WHEN relispartition THEN 'PARTITION OF ' ELSE 'INHERITS ' END ||
            pg_catalog.string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno)
     FROM pg_catalog.pg_inherits WHERE inhrelid = r.oid),
    pg_catalog.pg_get_expr(relpartbound, r.oid),
    'PARTITION BY ' || pg_catalog.pg_get_partkeydef(r.oid),
    (SELECT pg_catalog.format('SERVER %I OPTIONS %L', srvname, ARRAY(
              SELECT option FROM pg_catalog.unnest(ftoptions) option ORDER BY option COLLATE "C"))
     FROM pg_catalog.pg_foreign_table JOIN pg_catalog.pg_foreign_server s ON s.oid = ftserver
     WHERE ftrelid = r.oid),
    CASE WHEN relrowsecurity THEN 'ROW LEVEL SECURITY' END,
    CASE WHEN relforcerowsecurity THEN 'FORCED' END)
FROM relations r JOIN pg_catalog.pg_class USING (oid) WHERE relkind NOT IN ('v', 'm'))";

constexpr const char* kViews = R"(
SELECT 'view', CASE WHEN prefix = '' THEN label ELSE r.oid::regclass::text END, label,
  pg_catalog.pg_get_viewdef(r.oid), pg_catalog.concat_ws(' ', (SELECT home FROM homes WHERE space = relnamespace),
    CASE relkind WHEN 'm' THEN 'MATERIALIZED' END, CASE WHEN NOT relispopulated THEN 'WITH NO DATA' END,
    (SELECT 'WITH (' || pg_catalog.string_agg(option, ', ' ORDER BY option COLLATE "C") || ')'
     FROM pg_catalog.unnest(reloptions) option WHERE relkind = 'v'),
    (SELECT 'COLUMNS (' || pg_catalog.string_agg(pg_catalog.format('"%s" %s', attname,
              pg_catalog.format_type(atttypid, atttypmod)), ', ' ORDER BY attnum) || ')'
     FROM pg_catalog.pg_attribute WHERE attrelid = r.oid AND attnum > 0))
FROM relations r JOIN pg_catalog.pg_class USING (oid) WHERE relkind IN ('v', 'm'))";

// The server's text always qualifies the table, which is taken out. A partition's copy of its
// table's trigger is listed only if it is switched on or off apart from that.
constexpr const char* kTriggersAndRules = R"(,
named AS (
  SELECT r.*, pg_catalog.format(' %I.%I ', nspname, relname) AS qualified
  FROM relations r JOIN pg_catalog.pg_class c USING (oid)
  JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace),
states(code, state) AS (VALUES ('O', ''), ('D', ' DISABLED'), ('R', ' REPLICA ONLY'), ('A', ' ALWAYS'))
SELECT 'trigger', prefix || tgname, label,
  pg_catalog.replace(pg_catalog.pg_get_triggerdef(t.oid), ' ON' || qualified, ' ') || state
FROM named r JOIN pg_catalog.pg_trigger t ON tgrelid = r.oid JOIN states ON code = tgenabled::text
WHERE NOT tgisinternal AND (r.oid = root OR NOT EXISTS (
  SELECT FROM pg_catalog.pg_trigger p
  WHERE p.oid::text = pg_catalog.to_jsonb(t) ->> 'tgparentid' AND p.tgenabled = t.tgenabled))
UNION ALL
SELECT 'rule', prefix || rulename, label,
  pg_catalog.replace(pg_catalog.pg_get_ruledef(w.oid), ' TO' || pg_catalog.rtrim(qualified), '') || state
FROM named r JOIN pg_catalog.pg_rewrite w ON ev_class = r.oid JOIN states ON code = ev_enabled::text
WHERE rulename <> '_RETURN'
UNION ALL
SELECT 'trigger', evtname, '', pg_catalog.format('ON %s %L EXECUTE %s%s', evtevent, evttags,
                                                 evtfoid::regproc, state)
FROM pg_catalog.pg_event_trigger e JOIN states ON code = evtenabled::text
WHERE $4::bool AND $5::text[] = '{}' AND (e.tableoid, e.oid) NOT IN (TABLE foreign_objects))";

constexpr const char* kPolicies = R"(
SELECT 'policy', prefix || polname, label, pg_catalog.concat_ws(' ',
    CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
    'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                          WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    (SELECT 'TO ' || pg_catalog.string_agg(role::regrole::text, ', '
                                           ORDER BY role::regrole::text COLLATE "C")
     FROM pg_catalog.unnest(polroles) role WHERE role <> 0),
    'USING ' || pg_catalog.pg_get_expr(polqual, r.oid),
    'WITH CHECK ' || pg_catalog.pg_get_expr(polwithcheck, r.oid))
FROM relations r JOIN pg_catalog.pg_policy ON polrelid = r.oid)";

// A sequence that a column owns belongs to that column's table.
constexpr const char* kSequences = R"(
SELECT 'sequence', c.oid::regclass::text, coalesce(label, ''), pg_catalog.format(
    'AS %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s%s%s%s', seqtypid::regtype, seqstart,
    seqincrement, seqmin, seqmax, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END,
    ' OWNED BY ' || pg_catalog.quote_ident(attname), (SELECT ' ' || home FROM homes WHERE space = relnamespace))
FROM pg_catalog.pg_sequence JOIN pg_catalog.pg_class c ON c.oid = seqrelid
LEFT JOIN pg_catalog.pg_depend d ON classid = c.tableoid AND objid = c.oid
  AND refclassid = c.tableoid AND deptype IN ('a', 'i')
LEFT JOIN pg_catalog.pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
LEFT JOIN relations r ON r.oid = refobjid
WHERE r.oid IS NOT NULL OR (refobjid IS NULL AND relnamespace IN (TABLE spaces) AND
                            (c.tableoid, c.oid) NOT IN (TABLE foreign_objects)))";

// The server keeps most bodies as they were written, and prints only those in standard SQL.
constexpr const char* kRoutines = R"(
SELECT 'routine', p.oid::regprocedure::text, '', pg_catalog.concat_ws(' ',
    CASE prokind WHEN 'p' THEN 'PROCEDURE' WHEN 'a' THEN 'AGGREGATE' WHEN 'w' THEN 'WINDOW' ELSE 'FUNCTION' END,
    '(' || pg_catalog.pg_get_function_arguments(p.oid) || ')',
    (SELECT home FROM homes WHERE space = pronamespace),
    'RETURNS ' || pg_catalog.pg_get_function_result(p.oid), 'LANGUAGE ' || lanname,
    CASE provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' END,
    CASE proparallel WHEN 's' THEN 'PARALLEL SAFE' WHEN 'r' THEN 'PARALLEL RESTRICTED' END,
    CASE WHEN proisstrict THEN 'STRICT' END, CASE WHEN prosecdef THEN 'SECURITY DEFINER' END,
    CASE WHEN proleakproof THEN 'LEAKPROOF' END, 'COST ' || procost, 'ROWS ' || nullif(prorows, 0),
    'SET ' || pg_catalog.quote_literal(proconfig::text), pg_catalog.quote_literal(probin),
    CASE WHEN prosrc = '' THEN pg_catalog.substring(pg_catalog.pg_get_functiondef(p.oid), '\n.*') END),
  coalesce(
    (SELECT ROW(aggkind, aggnumdirectargs, aggtransfn::oid::regprocedure, aggtranstype::regtype, agginitval,
                aggfinalfn, aggfinalextra, aggfinalmodify, aggcombinefn, aggserialfn, aggdeserialfn,
                aggmtransfn, aggminvtransfn, aggmtranstype::regtype, aggminitval, aggmfinalfn,
                aggmfinalextra, aggmfinalmodify, aggsortop::regoperator)::text
     FROM pg_catalog.pg_aggregate WHERE aggfnoid = p.oid),
    'AS ' || nullif(prosrc, ''))
FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
WHERE pronamespace IN (TABLE spaces) AND (p.tableoid, p.oid) NOT IN (TABLE foreign_objects))";

// Even a narrow scope has the types of its columns, since they decide what the columns can hold.
constexpr const char* kTypes = R"(,
parts(whole, part) AS (
  SELECT oid, greatest(typelem, typbasetype) FROM pg_catalog.pg_type
  UNION ALL SELECT t.oid, atttypid FROM pg_catalog.pg_type t JOIN pg_catalog.pg_class c ON c.oid = typrelid
            JOIN pg_catalog.pg_attribute ON attrelid = c.oid WHERE relkind = 'c'),
used(oid, label) AS (
  SELECT atttypid, label FROM tables t JOIN pg_catalog.pg_attribute ON attrelid = t.oid
  WHERE attnum > 0 AND t.oid = root
  UNION SELECT part, label FROM used JOIN parts ON whole = oid WHERE part <> 0),
covered AS (
  SELECT oid, '' AS label FROM pg_catalog.pg_type WHERE typnamespace IN (TABLE spaces)
  UNION ALL SELECT u.* FROM used u JOIN pg_catalog.pg_type t USING (oid)
  WHERE typnamespace <> 'pg_catalog'::regnamespace AND typnamespace NOT IN (TABLE spaces))
SELECT 'type', t.oid::regtype::text, label, CASE typtype
  WHEN 'e' THEN pg_catalog.format('ENUM (%s)', (
    SELECT pg_catalog.string_agg(pg_catalog.quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
    FROM pg_catalog.pg_enum WHERE enumtypid = t.oid))
  WHEN 'd' THEN pg_catalog.concat_ws(' ', 'DOMAIN', pg_catalog.format_type(typbasetype, typtypmod),
    (SELECT 'COLLATE ' || pg_catalog.quote_ident(collname) FROM pg_catalog.pg_collation
     WHERE oid = typcollation AND collname <> 'default'),
    'DEFAULT ' || pg_catalog.pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN 'NOT NULL' END,
    (SELECT pg_catalog.string_agg(pg_catalog.pg_get_constraintdef(oid), ' ' ORDER BY conname)
     FROM pg_catalog.pg_constraint WHERE contypid = t.oid AND contype <> 'n'))
  WHEN 'c' THEN pg_catalog.format('(%s)', (
    SELECT pg_catalog.string_agg(pg_catalog.concat_ws(' ', pg_catalog.quote_ident(attname),
             pg_catalog.format_type(atttypid, atttypmod), 'COLLATE ' || pg_catalog.quote_ident(collname)),
             ', ' ORDER BY attnum)
    FROM pg_catalog.pg_attribute
    LEFT JOIN pg_catalog.pg_collation o ON o.oid = attcollation AND collname <> 'default'
    WHERE attrelid = typrelid AND NOT attisdropped))
  WHEN 'r' THEN (
    SELECT 'RANGE ' || ROW(rngsubtype::regtype, opcname, collname, rngcanonical, rngsubdiff)::text
    FROM pg_catalog.pg_range JOIN pg_catalog.pg_opclass c ON c.oid = rngsubopc
    LEFT JOIN pg_catalog.pg_collation o ON o.oid = rngcollation WHERE rngtypid = t.oid)
  ELSE ROW(typinput, typoutput, typreceive, typsend, typlen, typbyval, typalign)::text END,
  (SELECT home FROM homes WHERE space = typnamespace)
FROM covered JOIN pg_catalog.pg_type t USING (oid)
WHERE (t.tableoid, t.oid) NOT IN (TABLE foreign_objects))";

// An extension gets its server's default version when a dump is restored, and a locale's name
// depends on the operating system. So both are asides.
constexpr const char* kDatabase = R"(
SELECT 'extension', extname::text, '', 'SCHEMA ' || extnamespace::regnamespace::text, NULL, extversion
FROM pg_catalog.pg_extension WHERE $4::bool AND $5::text[] = '{}'
UNION ALL
SELECT 'schema', nspname, '', 'SCHEMA', NULL, NULL FROM pg_catalog.pg_namespace
WHERE oid IN (TABLE spaces) AND $5::text[] = '{}' AND (tableoid, oid) NOT IN (TABLE foreign_objects)
UNION ALL
SELECT 'setting', 'locale', '', 'LOCALE', NULL, pg_catalog.concat_ws(' ',
    pg_catalog.pg_encoding_to_char(encoding), datcollate, pg_catalog.to_jsonb(d) ->> 'daticulocale',
    pg_catalog.to_jsonb(d) ->> 'datlocale')
FROM pg_catalog.pg_database d WHERE $4::bool AND datname = pg_catalog.current_database())";

// The kinds of object that are not read, as far as this database has any of its own.
constexpr const char* kOtherKinds = R"(
SELECT DISTINCT what FROM (
  SELECT 'operators', tableoid, oid, oprnamespace FROM pg_catalog.pg_operator
  UNION ALL SELECT 'operator classes', tableoid, oid, opcnamespace FROM pg_catalog.pg_opclass
  UNION ALL SELECT 'collations', tableoid, oid, collnamespace FROM pg_catalog.pg_collation
  UNION ALL SELECT 'conversions', tableoid, oid, connamespace FROM pg_catalog.pg_conversion
  UNION ALL SELECT 'extended statistics', tableoid, oid, stxnamespace FROM pg_catalog.pg_statistic_ext
  UNION ALL SELECT 'text search settings', tableoid, oid, cfgnamespace FROM pg_catalog.pg_ts_config
  UNION ALL SELECT 'text search settings', tableoid, oid, dictnamespace FROM pg_catalog.pg_ts_dict
  UNION ALL SELECT 'casts', tableoid, oid, NULL FROM pg_catalog.pg_cast WHERE oid >= 16384
  UNION ALL SELECT 'foreign servers', tableoid, oid, NULL FROM pg_catalog.pg_foreign_server
) o(what, class, id, space)
WHERE $4::bool AND (space IS NULL OR space IN (TABLE spaces)) AND (class, id) NOT IN (TABLE foreign_objects)
ORDER BY 1)";

void AddRow(const Result& rows, int row, v1::Catalog& catalog) {
  const auto optional = [&](int column) {
    return column < PQnfields(rows.get()) ? rows.Text(row, column) : "";
  };
  v1::Definition& definition = AddPrinted(rows, row, catalog);
  if (const std::string exact = optional(4); !exact.empty()) {
    definition.set_text(definition.text() + " " + ValidUtf8(exact));
    definition.set_canonical(definition.canonical() + " " + exact);
  }
  definition.set_aside(ValidUtf8(optional(5)));
  definition.set_has_generated_name(definition.kind() == kind::kSequence &&
                                    definition.name().ends_with("_seq"));
}

}  // namespace

absl::Status ReadObjects(ScopedQueries& queries, v1::Catalog& catalog) {
  for (const char* query :
       {kTables, kViews, kTriggersAndRules, kPolicies, kSequences, kRoutines, kTypes, kDatabase}) {
    ASSIGN_OR_RETURN(const Result rows, queries.Query(query));
    for (int row = 0; row < rows.rows(); ++row) AddRow(rows, row, catalog);
  }
  ASSIGN_OR_RETURN(const Result others, queries.Query(kOtherKinds));
  for (int row = 0; row < others.rows(); ++row) catalog.add_left_out(others.Text(row, 0));
  return absl::OkStatus();
}

}  // namespace reckon::postgres
