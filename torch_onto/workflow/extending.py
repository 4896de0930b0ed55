from ..hypernymy.extending import extend_files as extend_files
