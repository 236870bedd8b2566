#pragma once

#include <memory>

#include "common/source/applier_log.h"
#include "common/source/database.h"
#include "common/source/mysql/url.h"

namespace reckon {

// MySQL or MariaDB. Its tables are those of the URL's database.
std::unique_ptr<Database> OpenMysql(mysql::Url url, std::unique_ptr<ApplierLog> applier_log);

}  // namespace reckon
