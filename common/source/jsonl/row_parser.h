#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/bytes_hash.h"
#include "common/source/files/part.h"
#include "common/source/jsonl/lines.h"
#include "common/source/row_batch.h"
#include "common/source/table_view.h"

namespace reckon::jsonl {

// Turns the lines of one part into stored rows. What it is given must outlive it. Thread-safe.
class RowParser {
 public:
  RowParser(const RowRequest& request, const files::Part& part);

  absl::StatusOr<RowBatch> Parse(const Lines& lines);

  // Once all lines are parsed: fails if a repair would write from a part that has two readings.
  absl::Status Finish() const;

 private:
  struct Field {
    std::string_view name;
    bool is_read = false;
    bool is_verbatim = false;
    // Against text, a number or a document counts as it is written.
    bool is_spelled = false;
    // Encoded: the value for a line without this member.
    std::string absent;
  };

  // The values of one line, by field. One that the line does not have is empty.
  struct Row {
    std::vector<ByteWriter> values;
    std::vector<ByteWriter> verbatim;
  };

  absl::Status ReadMembers(std::string_view line, Row& row) const;

  const RowRequest& request_;
  // For each of the table's columns.
  std::vector<Field> fields_;
  absl::flat_hash_map<std::string_view, size_t, BytesHash> by_name_;

  std::atomic<bool> has_backslash_ = false;
  std::atomic<bool> may_be_copied_ = true;
};

}  // namespace reckon::jsonl
