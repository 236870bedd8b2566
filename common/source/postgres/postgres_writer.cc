#include "common/source/postgres/postgres_writer.h"

#include <absl/strings/str_replace.h>

#include "common/base/text.h"
#include "common/source/postgres/reading.h"
#include "common/source/postgres/sessions.h"
#include "common/source/postgres/writable.h"

namespace reckon {
namespace postgres {
namespace {

constexpr const char* kTriggersOff = "SET LOCAL session_replication_role = replica";

// Two-way subscriptions carry only changes that have no origin.
constexpr const char* kTakeOrigin =
    R"(SELECT pg_catalog.pg_replication_origin_create('reckon_repair')
  WHERE pg_catalog.pg_replication_origin_oid('reckon_repair') IS NULL;
SELECT pg_catalog.pg_replication_origin_session_setup('reckon_repair');
)";
constexpr const char* kDropOrigin = R"(SELECT pg_catalog.pg_replication_origin_session_reset();
SELECT pg_catalog.pg_replication_origin_drop('reckon_repair');
)";

// Whoever has waited for deadlock_timeout looks for a deadlock, and ends itself if there is one.
// Giving up far sooner spares replication that fate.
constexpr const char* kServerQuery = R"(
  SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('default_transaction_read_only')::bool,
         least(100, setting::int / 10 + 1),
         (pg_catalog.pg_control_system()).system_identifier || '/' || pg_catalog.current_database(),
         (SELECT pg_catalog.string_agg(pg_catalog.quote_ident(name), ', ')
          FROM pg_catalog.unnest(pg_catalog.current_schemas(true)) name),
         extract(epoch FROM pg_catalog.pg_postmaster_start_time())::text
  FROM pg_catalog.pg_settings WHERE name = 'deadlock_timeout')";

// How far the subscription with the name in braces has applied its source's log.
constexpr const char* kApplierProgress = R"((
  SELECT coalesce(pg_catalog.pg_replication_origin_progress('pg_' || s.oid, false), '0/0')::text
  FROM pg_catalog.pg_subscription s JOIN pg_catalog.pg_database d ON d.oid = subdbid
  WHERE subname = {} AND datname = pg_catalog.current_database()))";

absl::Status AsWriteFailure(const absl::Status& failure) {
  const std::string state = SqlStateOf(failure);
  return state == "55P03" || state.starts_with("40")
             ? MakeFailure(Reason::kBusy, MessageOf(failure))
             : failure;
}

class PostgresWriter final : public Writer {
 public:
  PostgresWriter(const std::string& url, Connection connection, const Result& server,
                 const WriterOptions& options)
      : sessions_(url),
        connection_(std::move(connection)),
        stop_(options.stop),
        only_plans_(options.only_plans),
        lock_millis_(server.Number(0, 2)) {
    dialect_ = {.identity = "PostgreSQL " + server.Text(0, 3),
                .instance = server.Text(0, 5),
                .read_only = server.Flag(0, 1) ? "has default_transaction_read_only on" : "",
                .preamble =
                    "SET client_encoding = 'UTF8';\nSET standard_conforming_strings = on;\n"
                    "SET array_nulls = on;\nSET xmloption = content;\n",
                .overriding = " OVERRIDING SYSTEM VALUE",
                .for_update = " FOR UPDATE",
                .for_share = " FOR KEY SHARE",
                .checks_foreign_keys = true};
    for (const char* setting : kValueSettings)
      dialect_.preamble += fmt::format("SET {};\n", setting);
    // Types and sequences are named as this session sees them.
    dialect_.preamble += fmt::format("SELECT pg_catalog.set_config('search_path', {}, false);\n",
                                     Literal({Tag::kText, server.Text(0, 4)}));
    connection_.set_stop(stop_);
  }

  // An origin that is left behind does no harm, and the next such repair takes it over.
  ~PostgresWriter() override {
    if (has_origin_) connection_.Query(kDropOrigin).IgnoreError();
  }

  absl::Status KeepWritesLocal() override {
    dialect_.preamble += kTakeOrigin;
    if (only_plans_) return absl::OkStatus();
    const absl::Status taken = connection_.Query(kTakeOrigin).status();
    has_origin_ = taken.ok();
    return Within("the source would be sent every write, unless a replication origin marks them",
                  taken);
  }

  absl::StatusOr<std::string> ApplierStandsStill(const v1::ApplierDetail& applier) override {
    const std::string progress =
        fmt::format(kApplierProgress, Literal({Tag::kText, applier.applier().name()}));
    ASSIGN_OR_RETURN(const Result now, connection_.Query("SELECT " + progress));
    return progress + " = " + Literal({Tag::kText, now.Text(0, 0)});
  }

  const Dialect& dialect() const override { return dialect_; }
  std::string Identifier(std::string_view name) const override { return SqlIdentifier(name); }
  std::string Placeholder(size_t number) const override { return fmt::format("${}", number); }

  std::string Literal(const Parameter& value) const override {
    if (value.tag == Tag::kNull) return "NULL";
    const std::string text = absl::StrReplaceAll(value.text, {{"'", "''"}});
    if (Inert(text) == text) return "'" + text + "'";
    return "E'" + EscapeHidden(absl::StrReplaceAll(text, {{"\\", "\\\\"}})) + "'";
  }

  Parameter Spell(const WritableColumn& /*column*/, Value verbatim) const override {
    return verbatim.tag == Tag::kNull ? Parameter() : Parameter{Tag::kText, SqlText(verbatim)};
  }

  std::vector<std::string> Opening(const TransactionNeeds& needs) const override {
    std::vector<std::string> opening = {"BEGIN ISOLATION LEVEL READ COMMITTED",
                                        fmt::format("SET LOCAL lock_timeout = {}", lock_millis_)};
    if (needs.triggers_off) opening.emplace_back(kTriggersOff);
    if (needs.deferred_constraints) opening.emplace_back("SET CONSTRAINTS ALL DEFERRED");
    return opening;
  }

  absl::StatusOr<WritableTable> Describe(const TableName& name, const Schema& schema) override {
    ASSIGN_OR_RETURN(WritableTable table, sessions_.Run(stop_, [&](Connection& connection) {
      return DescribeWritable(connection, name, schema);
    }));
    if (table.triggers == WritableTable::Triggers::kCanBeOff &&
        !sessions_.Run(stop_, [](Connection& connection) { return connection.Query(kTriggersOff); })
             .ok())
      table.triggers = WritableTable::Triggers::kAlwaysOn;
    return table;
  }

  absl::Status Run(std::span<const BoundSql> statements, std::vector<uint64_t>& rows) override {
    const bool was_idle = !connection_.IsAtRest();
    RETURN_IF_ERROR(AsWriteFailure(connection_.RunPipelined(statements, rows)));
    // Behind a pooler, a setting lasts only as long as its transaction.
    if (!was_idle || !connection_.IsAtRest()) return absl::OkStatus();
    return connection_
        .Query(sessions_.Settings(connection_.server_version(), /*for_reader=*/false) +
               "SET LOCAL idle_in_transaction_session_timeout = '10min'")
        .status();
  }

  absl::StatusOr<bool> Read(const RowRequest& request, std::span<const std::string_view> keys,
                            const RowConsumer& consume) override {
    if (!keys.empty()) return LookUpRows(connection_, request, keys, consume);
    ASSIGN_OR_RETURN(const Table table, LockAndDescribe(connection_, request));
    RETURN_IF_ERROR(StreamRows(connection_, Select(request, table), {}, consume));
    return true;
  }

 private:
  Sessions sessions_;
  Connection connection_;
  std::stop_token stop_;
  bool only_plans_;
  bool has_origin_ = false;
  uint64_t lock_millis_;
  Dialect dialect_;
};

}  // namespace
}  // namespace postgres

absl::StatusOr<std::unique_ptr<Writer>> OpenPostgresWriter(const std::string& url,
                                                           const WriterOptions& options) {
  RETURN_IF_ERROR(postgres::CheckUrl(url));
  ASSIGN_OR_RETURN(auto connection,
                   postgres::Connection::Open(url, /*replication=*/false, options.stop));
  RETURN_IF_ERROR(postgres::LiftIdleTimeout(connection));
  ASSIGN_OR_RETURN(const auto server, connection.Query(postgres::kServerQuery));
  if (server.Flag(0, 0)) {
    return Fail(Reason::kBadInput,
                "it is a read-only standby, whose rows cannot be repaired; make it again from a "
                "base backup");
  }
  return std::make_unique<postgres::PostgresWriter>(url, std::move(connection), server, options);
}

}  // namespace reckon
