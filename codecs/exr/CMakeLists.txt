find_package(OpenEXR 3.2 CONFIG REQUIRED)
target_link_libraries(sluice_codecs PRIVATE $<COMPILE_ONLY:OpenEXR::OpenEXRCore>)
sluice_load_on_demand(sluice_codecs OpenEXRCore)
