include(GNUInstallDirs)

# Under its second name it stands in for ARC's webhook server.
set(second_name "${PROJECT_BINARY_DIR}/github-webhook-server")
file(CREATE_LINK runner-autoscaler "${second_name}" SYMBOLIC)

install(TARGETS runner-autoscaler COMPONENT program)
install(FILES "${second_name}" TYPE BIN COMPONENT program)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT program)
# Side by side, as in the repository, so that the manual's links work.
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT manual)
install(DIRECTORY docs deploy TYPE DOC COMPONENT manual)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The runner-autoscaler project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Autoscaler for GitHub Actions runners on Kubernetes")
set(CPACK_PACKAGE_DESCRIPTION "Takes workflow_job webhooks, and sets the replicas of runner pools.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
include(CPack)
