// For the formats whose parts each name their own columns.
#pragma once

#include <algorithm>
#include <string>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/row/schema.h"
#include "common/row/value.h"
#include "common/source/files/part.h"

namespace reckon::files {

// Adds those that the part's folders name, and that the file does not have itself.
inline void AddFolderColumns(const Part& part, Schema& schema) {
  for (const FolderValue& value : part.folder_values) {
    if (!schema.Find(value.column)) schema.columns.push_back({value.column});
  }
}

// Encoded. It is empty if no folder names the column.
inline std::string FolderValueOf(const Part& part, const std::string& column) {
  const auto value = std::ranges::find(part.folder_values, column, &FolderValue::column);
  if (value == part.folder_values.end()) return "";
  ByteWriter encoded;
  value->text ? WriteText(*value->text, encoded) : WriteNull(encoded);
  return std::string(encoded.view());
}

inline absl::Status OtherColumns(const std::string& column, bool has_it) {
  return Fail(Reason::kBadInput, "it {} column {}, and the parts before it {}",
              has_it ? "has" : "lacks", Quoted(column), has_it ? "do not" : "have it");
}

}  // namespace reckon::files
