reckon_library(client
  SOURCES *.cc diff/*.cc init/*.cc output/*.cc repair/*.cc rpc/*.cc
  EXCEPT main.cc repair/command_line.cc
  USES CLI11::CLI11 reckon_config reckon_repair)

add_executable(reckon main.cc repair/command_line.cc)
target_link_libraries(reckon PRIVATE reckon_client)
