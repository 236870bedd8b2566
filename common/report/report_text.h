// How the parts of a report are spelled for people. Whatever comes from a database is made inert,
// so the results are safe to print and to put in an SQL comment.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>

#include "reckon/v1/report.pb.h"

namespace reckon {

// Text is quoted, which tells it from NULL and from numbers, and shows spaces at its ends.
std::string ValueText(const v1::Value& value);

// Such as `region="eu" id=7`.
std::string KeyText(const v1::Row& row);

// Such as "missing", or "inserted" once the row is written.
std::string_view ChangeText(const v1::Row& row);

// RFC 3339 in UTC, with six decimals.
std::string TimeText(absl::Time time);

// Says why the two sides' counts of rows differ although the verdict is "same". Empty if they do
// not, or if the summary shows another cause.
std::string_view ExplainRowCounts(const v1::Summary& summary);

}  // namespace reckon
