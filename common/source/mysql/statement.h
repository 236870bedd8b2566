#pragma once

#include "common/row/schema.h"
#include "common/source/bound_sql.h"
#include "common/source/mysql/connection.h"
#include "common/source/row_batch.h"

namespace reckon::mysql {

// A query whose rows stream over the binary protocol, which alone gives a FLOAT exactly. The
// connection must outlive it. Not thread-safe.
class Statement {
 public:
  static absl::StatusOr<Statement> Prepare(Connection& connection, const std::string& sql);

  // The columns of its result.
  const std::vector<Column>& columns() const { return columns_; }

  // Gives the columns from this one on as verbatim values.
  void SetVerbatimFrom(size_t column);

  // Makes the last of the row's columns the companion of an earlier one, and no longer part of the
  // row. Where a companion is not NULL, the text of that column does not stand for its value alone.
  // For text it then holds the value's own bytes, or none if they are too many to be sent.
  void SetLastAsCompanionOf(size_t column);

  bool HasFloats(size_t first_columns) const;

  // For one that writes, or gives few rows. Returns how many it matched or gave.
  absl::StatusOr<uint64_t> Execute(std::span<const Parameter> parameters);

  // Hands over each batch that is full, and then the last. After a failure, drop the connection.
  absl::Status Fetch(absl::FunctionRef<absl::Status(RowBatch)> take);

 private:
  // Where the library puts one column of a row.
  struct Slot {
    enum_field_types type = MYSQL_TYPE_STRING;
    bool is_bits = false;
    std::string bytes;
    unsigned long length = 0;
    my_bool is_null = 0;
    std::optional<size_t> companion;
  };

  explicit Statement(Connection& connection)
      : connection_(&connection), handle_(mysql_stmt_init(connection.get()), mysql_stmt_close) {}

  absl::Status Stream(absl::FunctionRef<absl::Status(RowBatch)> take);
  absl::Status Bind();
  // Reads the values that did not fit their slots.
  absl::Status FetchLongValues();
  absl::Status WriteRow(ByteWriter& out) const;
  void WriteSlot(size_t column, ByteWriter& out) const;
  absl::Status Failure() const {
    return connection_->Explain(
        FailureOf(mysql_stmt_errno(handle_.get()), mysql_stmt_error(handle_.get())));
  }

  Connection* connection_;
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> handle_;
  std::vector<Column> columns_;
  std::vector<Slot> slots_;
  std::vector<MYSQL_BIND> binds_;
  // How many of the columns make up a row.
  size_t width_ = 0;
};

}  // namespace reckon::mysql
