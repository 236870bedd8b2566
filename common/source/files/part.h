#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace reckon::files {

// What a folder named COLUMN=VALUE says of every row below it, as Hive, Spark and DuckDB write it.
struct FolderValue {
  std::string column;
  // Empty for NULL.
  std::optional<std::string> text;
};

// One of the files that together are a table.
struct Part {
  // For messages. It is safe to print.
  std::string name;
  // A regular file, which can be opened any number of times. For a pipe it is that of a copy.
  std::string path;
  // As stored, and so perhaps compressed.
  uint64_t bytes = 0;
  // All parts have the same columns here, in the same order. They are columns of the table, after
  // the file's own, unless the file has them itself.
  std::vector<FolderValue> folder_values;
};

}  // namespace reckon::files
