# examples/docker/build makes this image. Nothing is pulled: the static program holds its own
# root certificates and time zones.
FROM scratch
COPY program /salesrank
COPY --chown=65532:65532 empty /tmp
COPY --chown=65532:65532 empty /var/lib/salesrank
# A number, so that Kubernetes can enforce runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/salesrank"]
