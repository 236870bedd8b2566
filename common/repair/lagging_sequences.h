#pragma once

#include <stop_token>

#include "common/source/database_pool.h"
#include "reckon/v1/report.pb.h"

namespace reckon::repair {

// Lists in the summary the table's sequences that would give a key that is in use.
absl::Status AddLaggingSequences(DatabasePool& target, const TableName& table,
                                 const std::stop_token& stop, v1::Summary& summary);

}  // namespace reckon::repair
