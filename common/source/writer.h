#pragma once

#include "common/source/bound_sql.h"
#include "common/source/database.h"
#include "common/source/writable_table.h"

namespace reckon {

struct TransactionNeeds {
  bool triggers_off = false;
  bool deferred_constraints = false;
};

// What sets one engine's SQL apart.
struct Dialect {
  // Names the server and the database, and holds no password.
  std::string identity;
  // Tells this server, as it runs now, from a copy of it that has the same identity.
  std::string instance;
  // Why nothing can be written. Empty if something can.
  std::string read_only;
  // Begins a script.
  std::string preamble;
  // After INSERT and UPDATE, and before an insert's values.
  std::string on_conflict;
  std::string overriding;
  // After a SELECT.
  std::string for_update;
  std::string for_share;
  // Statements that let an enum take its error value, and that forbid it again.
  std::string lenient;
  std::string strict;
  // While triggers are on. Where it does not, it does not cascade either.
  bool checks_foreign_keys = false;
};

// One connection to a database that is being repaired. Nothing is written outside of Run(), and
// what is not committed ends with the connection. Not thread-safe.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual const Dialect& dialect() const = 0;
  virtual std::string Identifier(std::string_view name) const = 0;
  // For the parameter of this number, from 1.
  virtual std::string Placeholder(size_t /*number*/) const { return "?"; }
  // Safe to print, and under the preamble's settings it stays a value.
  virtual std::string Literal(const Parameter& value) const = 0;
  virtual Parameter Spell(const WritableColumn& /*column*/, Value verbatim) const {
    return Parameter::Of(verbatim);
  }
  // Makes a parent's value compare with a child's column as it does under their foreign key.
  virtual SqlAround AsParent(const WritableColumn& column, Value /*verbatim*/) const {
    return column.as_reference;
  }
  // The statements that begin a transaction, which COMMIT or ROLLBACK then ends.
  virtual std::vector<std::string> Opening(const TransactionNeeds& needs) const = 0;

  // Where two servers replicate each other: from now on, and in a script, nothing that is written
  // is sent to the other. An engine that never logs a replica's own writes has nothing to do.
  virtual absl::Status KeepWritesLocal() { return absl::OkStatus(); }

  // For a script that unblocks this stopped applier: an SQL condition that holds now, and no longer
  // does once the applier has got any further.
  virtual absl::StatusOr<std::string> ApplierStandsStill(const v1::ApplierDetail& /*applier*/) {
    return Fail(Reason::kInternal, "this database has no applier");
  }

  // A table that cannot be written safely is kBadInput.
  virtual absl::StatusOr<WritableTable> Describe(const TableName& table, const Schema& schema) = 0;

  // Runs statements in turn until one fails, and adds for each of the others the rows that it
  // matched or gave. A lock that does not come soon is kBusy, and a statement that the database
  // refuses is kDatabaseError.
  virtual absl::Status Run(std::span<const BoundSql> statements, std::vector<uint64_t>& rows) = 0;

  // As Database::Lookup(), within the transaction. With no keys it reads every row.
  virtual absl::StatusOr<bool> Read(const RowRequest& request,
                                    std::span<const std::string_view> keys,
                                    const RowConsumer& consume) = 0;
};

struct WriterOptions {
  bool fire_triggers = false;
  std::stop_token stop;
  // It puts back what the database itself once held, which a strict mode may no longer accept.
  bool restores = false;
  // For a plan or a script, which must not write to a database, even to recover it.
  bool only_plans = false;
};

}  // namespace reckon
