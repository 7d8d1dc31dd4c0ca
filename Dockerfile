FROM python:3.13-slim

COPY . /source
RUN pip install --no-cache-dir /source

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 sketch && install -d -o sketch /run/faust-sketch
COPY faust_sketch/cli/demo/pipeline.toml /etc/faust-sketch/demo.toml
USER 10001
WORKDIR /home/sketch

# Fills the user's cache. On another kind of processor a worker compiles them again, once.
RUN python -c "from faust_sketch.cli.demo.live import load_kernels; load_kernels()"

EXPOSE 6066
ENTRYPOINT ["faust-sketch"]
CMD ["--help"]
