#pragma once

#include <filesystem>

#include "common/base/file.h"
#include "common/config/config.h"

namespace reckon {

// Has a folder for each dataset that reads a database.
inline std::filesystem::path DatabaseStateRoot(const std::filesystem::path& state_folder) {
  return state_folder / "databases";
}

// Creates the folder if need be, and locks it for as long as the descriptor lives, however the
// process ends. A folder of a newer format is refused untouched, and one of an older format is
// upgraded. An upgrade that fails or is killed loses nothing, and the next call carries it on.
absl::StatusOr<Descriptor> ClaimStateFolder(const std::filesystem::path& folder,
                                            const FilterConfig& filters);

}  // namespace reckon
