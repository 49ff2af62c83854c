-- function _sf_model_wanted = .models.wanted RETURNS BOOLEAN
-- function _sf_model_learn = .models.learn RETURNS BIGINT

-- Unlike a plain cast, cast_to_type puts off the binding of a macro's options until it is called.
CREATE MACRO _sf_digest(model) AS (md5_number(cast_to_type(model, '')) >> 65)::BIGINT;

-- A model travels as its digest, and its text is sent only when Python has not read it. DuckDB works
-- out the digest once for a constant, and once for each value of a dictionary vector. With a CASE in
-- place of `left` it would work it out twice. Its own `hash` is quicker, but similar texts collide.
CREATE MACRO _sf_learnt(model) AS _sf_model_learn(
    _sf_digest(model),
    left(model::VARCHAR, _sf_model_wanted(_sf_digest(model))::INTEGER * 2147483647)
);

CREATE MACRO _sf_model(model) AS {'_sf_digest': _sf_learnt(model)};
