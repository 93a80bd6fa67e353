find_package(OpenJPEG 2.5 CONFIG REQUIRED)
target_include_directories(sluice_codecs SYSTEM PRIVATE ${OPENJPEG_INCLUDE_DIRS})
sluice_load_on_demand(sluice_codecs openjp2)
