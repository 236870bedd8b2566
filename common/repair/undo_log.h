// The file in which a repair keeps each row as it was before and after. docs/repair.md gives the
// format.
#pragma once

#include <filesystem>
#include <map>

#include "common/base/file.h"
#include "common/repair/commit_guard.h"
#include "reckon/v1/undo.pb.h"

namespace reckon::repair {

// Not thread-safe.
class UndoLogWriter {
 public:
  // Creates a file that only its owner can read, and fails if there is one already. `target` is the
  // identity of the database that is repaired.
  static absl::StatusOr<UndoLogWriter> Create(const std::filesystem::path& path,
                                              const std::string& target);

  // Adds the rows of one transaction. They are on disk when this returns.
  absl::Status Add(std::span<const PendingWrite> rows);
  // Marks the log as whole. If it holds no row, this removes the file and returns false.
  absl::StatusOr<bool> Finish();

 private:
  UndoLogWriter(std::filesystem::path path, Descriptor file)
      : path_(std::move(path)), file_(std::move(file)) {}

  absl::Status Append(std::string_view bytes);

  std::filesystem::path path_;
  Descriptor file_;
  // The first failure to write. The file may then end in part of a record, so nothing more is
  // appended: it would make the log look damaged.
  absl::Status status_;
  // The number that each table has in the log.
  std::map<const TargetTable*, uint32_t> tables_;
};

struct UndoLog {
  // One write. Its rows are on the shelf, with a value for every column, or are empty.
  struct Row {
    Shelf::Place before;
    Shelf::Place after;
    // How many copies the target had before it.
    uint64_t copies = 0;
  };

  struct Table {
    v1::UndoTable definition;
    // In the order in which they were written.
    std::vector<Row> rows;
  };

  // Fails if the file is damaged, or of a later format. One that was cut short is read as far as
  // it goes. The pool must outlive the log.
  static absl::StatusOr<UndoLog> Load(const std::filesystem::path& path, PagePool& pool);

  Shelf shelf;
  std::string target;
  std::vector<Table> tables;
  // False if the end mark is missing, because the repair or the file was cut short.
  bool whole = false;
};

}  // namespace reckon::repair
