// The filters of replication and of the binary log, as they apply to row events. No I/O.
#pragma once

#include <string>

#include "common/source/mysql/status_rows.h"
#include "common/source/table_name.h"

namespace reckon::mysql {

// Takes a row of SHOW REPLICA STATUS. Returns the setting that leaves the table out, or "".
std::string ReplicaFilterOf(Facts& channel, const TableName& table);

}  // namespace reckon::mysql
