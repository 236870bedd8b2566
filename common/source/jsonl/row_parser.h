#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "common/base/bytes_hash.h"
#include "common/source/files/format.h"
#include "common/source/jsonl/lines.h"
#include "common/source/row_batch.h"
#include "common/source/table_view.h"

namespace reckon::jsonl {

// Turns the lines of one part into stored rows. It may leave out those whose keys are not among
// `only`. What it is given must outlive it. Immutable.
class RowParser {
 public:
  RowParser(const RowRequest& request, const files::Part& part,
            const files::KeySet* only = nullptr);

  absl::StatusOr<RowBatch> Parse(const Lines& lines) const;

 private:
  struct Field {
    std::string_view name;
    bool is_read = false;
    bool is_key = false;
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
    ByteWriter key;
  };

  std::string_view ValueOf(const std::vector<ByteWriter>& values, size_t column) const;
  bool IsWanted(Row& row) const;
  // Stops at the end of a key that is not wanted, and then returns false.
  absl::StatusOr<bool> ReadMembers(std::string_view line, Row& row) const;

  const RowRequest& request_;
  const files::KeySet* only_;
  // For each of the table's columns.
  std::vector<Field> fields_;
  absl::flat_hash_map<std::string_view, size_t, BytesHash> by_name_;
};

}  // namespace reckon::jsonl
