#pragma once

#include "common/config/config.h"
#include "common/config/section.h"

namespace reckon {

// Reads [datasets.NAME] of a daemon's config. A relative path in it is taken from `folder`.
DatasetConfig ReadDataset(const std::string& name, Section section,
                          const std::filesystem::path& folder);

}  // namespace reckon
