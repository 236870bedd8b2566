// Which files a path stands for.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/source/files/part.h"

namespace reckon::files {

enum class PathKind { kFile, kPipe, kFolder, kGlob };

// A path that does not exist is a glob if it has a wildcard, and a folder if it ends in a slash.
PathKind KindOf(const std::string& path);

struct Listing {
  // In the order of their paths. There is at least one.
  std::vector<Part> parts;
  // Changes when a part is written, replaced, added or removed.
  std::string mark;
};

// A folder is read with all folders below it. A glob has the shell's wildcards, and `**` for any
// number of folders. Both pass over hidden files and markers, such as _SUCCESS. A pipe is spooled.
absl::StatusOr<Listing> ListParts(const std::string& path, const std::stop_token& stop);

}  // namespace reckon::files
