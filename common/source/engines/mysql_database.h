#pragma once

#include <memory>
#include <string>

#include "common/source/database.h"

namespace reckon {

// MySQL or MariaDB. Its tables are those of the URL's database.
absl::StatusOr<std::unique_ptr<Database>> OpenMysql(const std::string& url);

}  // namespace reckon
