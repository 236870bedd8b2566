// Renders reports as JSON Lines, which docs/commands.md describes and EarlierReport reads back.
#pragma once

#include <string>

#include "common/report/json_line.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// Each of these returns whole lines, with their line ends.
std::string JsonLinesOf(const v1::Job& job);
std::string JsonLinesOf(const v1::Rows& rows);
// A line for each lagging sequence, and then the summary's own.
std::string JsonLinesOf(const v1::Summary& summary);

// These add a message's members to a line of another type, such as one of `reckon status`.
void AddSummary(const v1::Summary& summary, JsonLine& line);
void AddBoundary(const std::string& prefix, const v1::Boundary& boundary, JsonLine& line);
void AddFailure(const v1::Failure& failure, JsonLine& line);

}  // namespace reckon
