#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/source/files/format.h"

namespace reckon::files {

// They must outlive what they are given to. The last one must recognise anything.
using Formats = std::span<const Format* const>;

// The one whose ending the name has, perhaps before that of a compression. Null if there is none.
const Format* FormatNamed(std::string_view name, Formats formats);

// A file, a pipe, a folder or a glob, as a database of one table. Each call finds the parts and
// their format afresh, so they need not exist yet. Fails for a path that can be none of these.
absl::StatusOr<std::unique_ptr<Database>> OpenFiles(const std::string& path, Formats formats);

}  // namespace reckon::files
