# RocksDB is linked statically: as a shared library, its thread-local counters slow every read.
reckon_library(store
  SOURCES store/*.cc
  USES reckon_config RocksDB::rocksdb)

reckon_library(follow
  SOURCES follow/*.cc
  USES reckon_table reckon_store spdlog::spdlog)

reckon_library(server
  SOURCES *.cc dataset/*.cc ingest/*.cc jobs/*.cc metrics/*.cc node/*.cc repair/*.cc rpc/*.cc
  EXCEPT main.cc
  USES reckon_catalog reckon_follow reckon_repair gRPC::grpc++_reflection prometheus-cpp::core
       PkgConfig::libzstd ${MICROHTTPD_LIBRARY})

add_executable(reckond main.cc)
target_link_libraries(reckond PRIVATE reckon_server CLI11::CLI11)
