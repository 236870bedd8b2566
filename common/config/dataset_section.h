#pragma once

#include "common/config/config.h"
#include "common/config/section.h"

namespace reckon {

// These keys, and those that ReadRules() takes.
std::set<std::string_view> WithRuleKeys(std::set<std::string_view> keys);

// The keys that a dataset shares with a job file. Each that is there replaces its setting.
void ReadRules(Section& section, Rules& rules, ReadOptions& reading);
void ReadPace(Section& section, Pace& pace);

// Reads [datasets.NAME]. A relative path in its URL is taken from `folder`.
DatasetConfig ReadDataset(const std::string& name, Section section,
                          const std::filesystem::path& folder);

}  // namespace reckon
