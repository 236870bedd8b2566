#include "common/source/sqlite/sqlite_writer.h"

#include <absl/strings/str_replace.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/source/sqlite/reading.h"

namespace reckon {
namespace sqlite {
namespace {

// A trigger that keeps a virtual table, such as a full-text index, has to fire.
constexpr const char* kFactsQuery = R"(
  WITH own AS (SELECT lower(sql) AS sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE)
  SELECT type, EXISTS (SELECT 1 FROM own),
         EXISTS (SELECT 1 FROM own, pragma_table_list v WHERE v.type = 'virtual' AND instr(own.sql, lower(v.name)))
  FROM pragma_table_list(?1) WHERE schema = 'main')";

// The primary key may give a column another collation, by which foreign keys then find it.
constexpr const char* kColumnsQuery = R"(
  SELECT type, "notnull", hidden,
         coalesce((SELECT k.coll FROM pragma_index_list(?1, 'main') i, pragma_index_xinfo(i.name, 'main') k
                   WHERE i.origin = 'pk' AND k.key AND k.name = c.name), '')
  FROM pragma_table_xinfo(?1, 'main') c WHERE hidden <> 1 ORDER BY cid)";

constexpr const char* kUniqueQuery = R"(
  SELECT i.name, k.name FROM pragma_index_list(?1, 'main') i, pragma_index_info(i.name, 'main') k WHERE i."unique"
  UNION ALL SELECT '', name FROM pragma_table_xinfo(?1, 'main') WHERE pk > 0)";

// A foreign key that names no column refers to the primary key.
constexpr const char* kForeignKeysQuery = R"(
  SELECT c.name || ' ' || f.id, format('"main"."%w"', c.name), format('"main"."%w"', p.name),
         c.name = ?1, p.name = ?1, 0, f."from",
         coalesce(f."to", (SELECT name FROM pragma_table_xinfo(p.name, 'main') WHERE pk = f.seq + 1), 'rowid')
  FROM sqlite_schema c, pragma_foreign_key_list(c.name, 'main') f
  JOIN sqlite_schema p ON p.type = 'table' AND p.name = f."table" COLLATE NOCASE
  WHERE c.type = 'table' AND ?1 IN (c.name, p.name) ORDER BY c.name, f.id, f.seq)";

WritableColumn::Storage AffinityOf(const std::string& declared) {
  using Storage = WritableColumn::Storage;
  const std::string type = FoldCase(declared);
  const auto has = [&](const char* part) { return type.find(part) != std::string::npos; };
  if (has("int")) return Storage::kNumeric;
  if (has("char") || has("clob") || has("text")) return Storage::kText;
  if (type.empty() || has("blob") || type == "any") return Storage::kAnyClass;
  return has("real") || has("floa") || has("doub") ? Storage::kReal : Storage::kNumeric;
}

class SqliteWriter final : public Writer {
 public:
  SqliteWriter(std::unique_ptr<Connection> connection, bool fire_triggers)
      : connection_(std::move(connection)), fire_triggers_(fire_triggers) {
    dialect_ = {.identity = "SQLite " + connection_->file(),
                .read_only = access(connection_->file().c_str(), W_OK) == 0
                                 ? ""
                                 : "is a file that cannot be written",
                .preamble = "-- Run it with sqlite3 -bail.\nPRAGMA foreign_keys = OFF;\n",
                // A table may say ON CONFLICT REPLACE, which would delete other rows.
                .on_conflict = " OR ROLLBACK"};
    connection_->SetTriggers(fire_triggers);
  }

  const Dialect& dialect() const override { return dialect_; }
  std::string Identifier(std::string_view name) const override { return SqlIdentifier(name); }

  std::string Literal(const Parameter& value) const override {
    if (value.tag == Tag::kNull) return "NULL";
    if (value.tag == Tag::kBytes) return "X'" + Hex(value.text) + "'";
    if (value.tag == kNumeral) return absl::StrReplaceAll(value.text, {{"Infinity", "9e999"}});
    const std::string text = absl::StrReplaceAll(value.text, {{"'", "''"}});
    if (Inert(text) == text) return "'" + text + "'";
    if (!IsUtf8(text) || text.find('\0') != std::string::npos)
      return "CAST(X'" + Hex(value.text) + "' AS TEXT)";
    // Only its JSON has escapes.
    return fmt::format(R"(json_extract('"{}"', '$'))",
                       EscapeHidden(absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}})));
  }

  // A cast has an affinity, which then applies to the other operand.
  SqlAround AsParent(const WritableColumn& column, Value verbatim) const override {
    const bool is_number = verbatim.tag == kNumeral || IsNumber(verbatim.tag);
    if (is_number && column.storage != WritableColumn::Storage::kAnyClass)
      return {"CAST(", " AS NUMERIC)"};
    return {"", column.collation};
  }

  std::vector<std::string> Opening(const TransactionNeeds& /*needs*/) const override {
    return {"BEGIN IMMEDIATE"};
  }

  absl::StatusOr<WritableTable> Describe(const TableName& name, const Schema& schema) override {
    ASSIGN_OR_RETURN(const auto facts, connection_->Query(kFactsQuery, {name.name}));
    if (facts.empty() || facts[0][0] == "view")
      return Fail(Reason::kBadInput, "the target is not a table");
    ASSIGN_OR_RETURN(const auto columns, connection_->Query(kColumnsQuery, {name.name}));
    if (columns.size() != schema.columns.size())
      return Fail(Reason::kSchemaChanged, "the table's columns have changed");

    WritableTable table{.sql = name.sql()};
    for (const char* alias : {"oid", "_rowid_", "rowid"}) {
      if (!schema.Find(alias)) table.row_id = alias;
    }
    if (facts[0][1] == "1") NoteTriggers(facts[0][2] == "1", table);
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string column = SqlIdentifier(schema.columns[i].name);
      const std::string collation = connection_->CollationOf(name.name, schema.columns[i].name);
      table.columns.push_back(
          {.equals = {IsBuiltInCollation(collation) ? column + " = " : ""},
           .holds = {column + " COLLATE BINARY IS "},
           .collation =
               " COLLATE " + SqlIdentifier(columns[i][3].empty() ? collation : columns[i][3]),
           .nullable = columns[i][1] == "0",
           .generated = columns[i][2] != "0",
           .storage = AffinityOf(columns[i][0])});
    }
    ASSIGN_OR_RETURN(const auto unique, connection_->Query(kUniqueQuery, {name.name}));
    table.AddUniqueIndexes(schema, unique);
    ASSIGN_OR_RETURN(const auto foreign_keys, connection_->Query(kForeignKeysQuery, {name.name}));
    table.AddForeignKeys(foreign_keys);
    return table;
  }

  absl::Status Run(std::span<const BoundSql> statements, std::vector<uint64_t>& rows) override {
    Statement prepared(nullptr, sqlite3_finalize);
    for (const BoundSql& statement : statements) {
      if (prepared == nullptr || statement.sql != sqlite3_sql(prepared.get())) {
        ASSIGN_OR_RETURN(prepared, connection_->Prepare(statement.sql));
      }
      int place = 0;
      for (const Parameter& each : statement.parameters)
        Bind(prepared.get(), ++place, {each.tag, each.text});
      uint64_t given = 0;
      RETURN_IF_ERROR(connection_->ForEachRow(prepared, [&] {
        ++given;
        return absl::OkStatus();
      }));
      rows.push_back(sqlite3_stmt_readonly(prepared.get()) != 0 ? given
                                                                : connection_->changed_rows());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Read(const RowRequest& request, std::span<const std::string_view> keys,
                            const RowConsumer& consume) override {
    if (!keys.empty()) return LookUpRows(*connection_, request, keys, consume);
    RETURN_IF_ERROR(ReadAllRows(*connection_, request, consume));
    return true;
  }

 private:
  void NoteTriggers(bool have_to_fire, WritableTable& table) {
    constexpr std::string_view kShellCommand = ".dbconfig enable_trigger off\n";
    table.triggers =
        have_to_fire ? WritableTable::Triggers::kAlwaysOn : WritableTable::Triggers::kCanBeOff;
    if (!fire_triggers_ && !dialect_.preamble.ends_with(kShellCommand))
      dialect_.preamble += kShellCommand;
  }

  std::unique_ptr<Connection> connection_;
  bool fire_triggers_;
  Dialect dialect_;
};

}  // namespace
}  // namespace sqlite

absl::StatusOr<std::unique_ptr<Writer>> OpenSqliteWriter(const std::string& path,
                                                         const WriterOptions& options) {
  ASSIGN_OR_RETURN(auto connection,
                   sqlite::Connection::Open(path, options.stop, /*writable=*/!options.only_plans));
  // A reader's transaction would keep the application's writers out for the whole run.
  if (options.only_plans) RETURN_IF_ERROR(connection->Query("COMMIT").status());
  RETURN_IF_ERROR(connection->Query("PRAGMA foreign_keys = OFF").status());
  return std::make_unique<sqlite::SqliteWriter>(std::move(connection), options.fire_triggers);
}

}  // namespace reckon
