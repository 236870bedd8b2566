#include <map>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/postgres/catalog.h"
#include "common/source/postgres/definitions/readers.h"

namespace reckon::postgres {
namespace {

using State = v1::SequenceState;
// By the sequence's name.
using Uses = std::map<std::string, std::vector<State::Use>>;

// The third column says whether it is covered even if it fills no column of the scope's tables.
constexpr const char* kQuery = R"(
SELECT c.oid::regclass::text, pg_catalog.format('%I.%I', nspname, relname),
  n.oid IN (TABLE spaces) AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_depend WHERE classid = c.tableoid AND objid = c.oid AND
      deptype IN ('a', 'i', 'e') AND refobjid NOT IN (SELECT oid FROM relations)),
  seqincrement, CASE WHEN seqincrement < 0 THEN seqmin ELSE seqmax END, seqcycle,
  pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT'),
  pg_catalog.quote_ident(current_user), relpersistence = 'u' AND pg_catalog.pg_is_in_recovery()
FROM pg_catalog.pg_sequence JOIN pg_catalog.pg_class c ON c.oid = seqrelid
JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE relpersistence <> 't' ORDER BY 1)";

// Each sequence that a column owns or that its default mentions, even if the column's values are
// not the sequence's own, as with 'INV-' || nextval(…).
constexpr const char* kTiesQuery = R"(,
ties(relation, number, sequence) AS (
  SELECT refobjid, refobjsubid, objid FROM pg_catalog.pg_depend
  WHERE classid = 'pg_catalog.pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i')
  UNION SELECT adrelid, adnum, refobjid FROM pg_catalog.pg_attrdef f
  JOIN pg_catalog.pg_depend ON classid = f.tableoid AND objid = f.oid)
SELECT DISTINCT seqrelid::regclass::text, label, attname,
  CASE WHEN seqincrement < 0 THEN seqmin ELSE seqmax END
FROM tables t JOIN ties ON relation = t.oid JOIN pg_catalog.pg_sequence ON seqrelid = sequence
JOIN pg_catalog.pg_attribute ON attrelid = relation AND attnum = number ORDER BY 2, 3)";

int64_t NumberOf(std::string_view text) { return ParseWhole<int64_t>(text).value_or(0); }

// A numeric column may hold more than any sequence gives, and fractions.
std::string FurthestKeyQuery(const Sequence& sequence, const TableName& table) {
  return fmt::format(
      "SELECT pg_catalog.trunc(greatest(least(key, {}), {})) FROM (SELECT "
      "pg_catalog.{}({})::numeric "
      "FROM {}) t(key) WHERE key IS NOT NULL",
      INT64_MAX, INT64_MIN, sequence.increment.starts_with('-') ? "min" : "max",
      SqlIdentifier(sequence.column), table.sql());
}

absl::StatusOr<Uses> ReadUses(Connection& connection, const TableName& table) {
  Uses uses;
  ASSIGN_OR_RETURN(const std::vector<Sequence> sequences, ListSequences(connection, table));
  for (const Sequence& sequence : sequences) {
    State::Use& use = uses[sequence.name].emplace_back();
    use.set_table(ValidUtf8(table.label()));
    use.set_column(ValidUtf8(sequence.column));
    use.set_last(NumberOf(sequence.last));
    if (!sequence.is_in_unique_index) continue;
    ASSIGN_OR_RETURN(const Result key, connection.Query(FurthestKeyQuery(sequence, table)));
    if (key.rows() > 0) use.set_furthest_key(NumberOf(key.At(0, 0)));
  }
  return uses;
}

// Such a sequence belongs to its table, though no key says how far it has to be.
absl::Status AddIndirectUses(ScopedQueries& queries, Uses& uses) {
  ASSIGN_OR_RETURN(const Result rows, queries.Query(kTiesQuery));
  Uses indirect;
  for (int row = 0; row < rows.rows(); ++row) {
    State::Use& use = indirect[rows.Text(row, 0)].emplace_back();
    use.set_table(ValidUtf8(rows.At(row, 1)));
    use.set_column(ValidUtf8(rows.At(row, 2)));
    use.set_last(NumberOf(rows.At(row, 3)));
  }
  uses.merge(indirect);
  return absl::OkStatus();
}

absl::Status ReadPosition(ScopedQueries& queries, State& state) {
  ASSIGN_OR_RETURN(const Result position, queries.Run([&](Connection& connection) {
    return connection.Query("SELECT last_value, is_called FROM " + state.sql_name());
  }));
  state.set_position(NumberOf(position.At(0, 0)));
  state.set_is_past_position(position.Flag(0, 1));
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadSequenceStates(ScopedQueries& queries, v1::Catalog& catalog) {
  // Keys are read before positions, or a sequence that is in use would seem to lag behind its own.
  Uses uses;
  for (const TableName& table : queries.scope().tables) {
    ASSIGN_OR_RETURN(const Uses own,
                     Within(Quoted(table.label()), queries.Run([&](Connection& connection) {
                       return ReadUses(connection, table);
                     })));
    for (const auto& [name, columns] : own)
      uses[name].insert(uses[name].end(), columns.begin(), columns.end());
  }
  RETURN_IF_ERROR(AddIndirectUses(queries, uses));
  ASSIGN_OR_RETURN(const Result rows, queries.Query(kQuery));
  for (int row = 0; row < rows.rows(); ++row) {
    const std::vector<State::Use>& own = uses[rows.Text(row, 0)];
    if (own.empty() && !rows.Flag(row, 2)) continue;
    State& state = *catalog.add_sequences();
    state.set_name(ValidUtf8(rows.At(row, 0)));
    state.set_sql_name(rows.Text(row, 1));
    state.mutable_uses()->Add(own.begin(), own.end());
    state.set_increment(NumberOf(rows.At(row, 3)));
    state.set_last(NumberOf(rows.At(row, 4)));
    state.set_cycles(rows.Flag(row, 5));
    if (!rows.Flag(row, 6)) {
      state.set_obstacle(ValidUtf8(
          fmt::format("the role may not read a sequence; to fix that: GRANT SELECT ON {} TO {}",
                      rows.At(row, 1), rows.At(row, 7))));
    } else if (rows.Flag(row, 8)) {
      state.set_obstacle("sequence " + state.name() +
                         " is unlogged, so a standby does not have it");
    } else {
      RETURN_IF_ERROR(ReadPosition(queries, state));
    }
  }
  return absl::OkStatus();
}

}  // namespace reckon::postgres
