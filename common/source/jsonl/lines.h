// Cuts a file of JSON Lines into lines, and each line into the members of its object.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/row/json_parts.h"
#include "common/source/files/part.h"
#include "common/source/table_view.h"

namespace reckon::jsonl {

// Whole lines that follow each other in a file.
struct Lines {
  std::string text;
  // The number of the first.
  uint64_t first = 1;
};

// Runs `use` on several threads at once. A failure names the part.
absl::Status ReadLines(const files::Part& part, absl::FunctionRef<absl::Status(const Lines&)> use,
                       const std::stop_token& stop);

// Visits each line that is not blank, and adds its number to a failure. With Escape::kBackslash the
// lines are as COPY writes them, with every backslash doubled.
absl::Status ForEachLine(const Lines& lines, Escape escape,
                         absl::FunctionRef<absl::Status(std::string_view line)> visit);

absl::Status ForEachMember(std::string_view line,
                           absl::FunctionRef<absl::Status(const JsonPart&)> visit);

// Whether COPY may have written this JSON, so that each pair of backslashes stands for one.
bool MayBeCopied(std::string_view json);

}  // namespace reckon::jsonl
