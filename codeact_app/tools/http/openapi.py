"""Operations from an OpenAPI file."""
