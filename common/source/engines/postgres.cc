#include "common/source/engines/postgres_database.h"
#include "common/source/engines/rows.h"
#include "common/source/postgres/postgres_writer.h"
#include "common/source/postgres/stream/change_log.h"

namespace reckon {
namespace {

bool Takes(std::string_view url) {
  return url.starts_with("postgresql://") || url.starts_with("postgres://");
}

}  // namespace

constinit const Engine kPostgresEngine = {
    .takes = Takes,
    .open = OpenPostgres,
    .open_writer = OpenPostgresWriter,
    .open_change_log = postgres::OpenChangeLog,
    .has_schemas = true,
    .waits_for_idle_connections = true,
};

}  // namespace reckon
