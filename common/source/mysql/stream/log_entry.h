// What the binary log says, once it is decoded. A transaction is a Begin, any number of
// WriteLocks, Rows and Statements, and an End. It comes piece by piece, so that it may be larger
// than memory.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace reckon::mysql {

// Offsets are those of a v1::Position: the number of the log's file, and the place in that file.

struct Begin {
  // Where the transaction starts. A replica that has stopped on it shows this offset as applied.
  uint64_t offset = 0;
  // As the server prints it. Empty if the transaction has none.
  std::string gtid;
  // When it was committed on this server. MariaDB gives whole seconds.
  absl::Time commit_time;
  // The server on which it was first committed.
  uint32_t server_id = 0;
};

// How the log describes a table to the rows that follow.
struct TableMap {
  std::string database;
  std::string name;
  // The columns' types and sizes, still encoded. See row_image.h.
  std::string types;
  std::string metadata;
};

// A statement had this table locked for writing. Its rows follow, if it wrote any there.
struct WriteLock {
  const TableMap* table = nullptr;
  // The transaction may end as prepared.
  bool is_xa = false;
};

enum class Operation { kInsert, kUpdate, kDelete };

// Some rows that one statement wrote to one table, still encoded, so that the tables that nobody
// asks for cost nothing. KeyReader gives their keys.
struct Rows {
  const TableMap* table = nullptr;
  Operation operation = Operation::kInsert;
  // A bit for each column, set if the images before and after the write hold it.
  std::string_view before_columns;
  std::string_view after_columns;
  std::string_view images;
  // MariaDB's `log_bin_compress`.
  bool is_compressed = false;
  // MySQL's `binlog_row_value_options`: each image after the write begins with options.
  bool has_value_options = false;
  // The transaction may end as prepared.
  bool is_xa = false;
};

// A write that names no row. Statements that cannot change a row, such as GRANT, are left out.
struct LoggedStatement {
  enum class Kind {
    // INSERT, UPDATE and the like under `binlog_format` STATEMENT or MIXED. Through a trigger, a
    // view or a function it may also write tables that it does not name.
    kWrite,
    // DDL and TRUNCATE.
    kDefinition,
    // Some of the rows that this transaction has logged were rolled back to a savepoint.
    kPartialRollback,
    // Anything may have been written: the server says that its log has a gap, or the event is of a
    // type that Reckon does not know. `text` says which.
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  // The session's default database.
  std::string_view database;
  std::string_view text;
};

struct End {
  enum class Outcome {
    kCommitted,
    // A transaction that wrote to a table that cannot roll back is logged even so.
    kRolledBack,
    // XA PREPARE. The rows take effect only when a later transaction, which has the same `xid` and
    // no rows, ends as committed.
    kPrepared,
  };

  Outcome outcome = Outcome::kCommitted;
  // Just past the transaction.
  uint64_t offset = 0;
  // Empty unless it is one of the two phases of an XA transaction.
  std::string xid;
};

// Its views and pointers last until the next entry is asked for.
using LogEntry = std::variant<Begin, WriteLock, Rows, LoggedStatement, End>;

}  // namespace reckon::mysql
